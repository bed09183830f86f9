<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.dimkey</groupId>
    <artifactId>dimkey-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>dimkey-examples</artifactId>

  <dependencies>
    <dependency>
      <groupId>io.dimkey</groupId>
      <artifactId>dimkey-spark</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>io.dimkey</groupId>
      <artifactId>dimkey-mapreduce</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.apache.spark</groupId>
      <artifactId>spark-sql_2.12</artifactId>
    </dependency>
    <dependency>
      <groupId>org.apache.hadoop</groupId>
      <artifactId>hadoop-client-api</artifactId>
    </dependency>
  </dependencies>
</project>
