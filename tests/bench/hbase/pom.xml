<?xml version="1.0" encoding="UTF-8"?>
<!-- The benchmark's load driver for HBase. Its target/lib also holds the server. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.dimkey</groupId>
    <artifactId>dimkey-parent</artifactId>
    <version>0.1.0</version>
    <relativePath>../../../clients/java</relativePath>
  </parent>
  <artifactId>dimkey-hbase-load</artifactId>

  <dependencies>
    <dependency>
      <groupId>org.apache.hbase</groupId>
      <artifactId>hbase-server</artifactId>
      <version>2.6.4-hadoop3</version>
    </dependency>
    <!-- The server would bring version 1, which finds no logger of version 2 and says nothing. -->
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-api</artifactId>
      <version>2.0.20</version>
    </dependency>
    <dependency>
      <groupId>org.slf4j</groupId>
      <artifactId>slf4j-simple</artifactId>
      <version>2.0.20</version>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <artifactId>maven-dependency-plugin</artifactId>
        <configuration>
          <excludeArtifactIds>slf4j-reload4j,slf4j-log4j12,logback-classic</excludeArtifactIds>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
