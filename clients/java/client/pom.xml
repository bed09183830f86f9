<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <parent>
    <groupId>io.dimkey</groupId>
    <artifactId>dimkey-parent</artifactId>
    <version>0.1.0</version>
  </parent>
  <artifactId>dimkey-client</artifactId>

  <!-- Optional, since they are shaded into the jar. -->
  <dependencies>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-netty-shaded</artifactId>
      <version>${grpc.version}</version>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-stub</artifactId>
      <version>${grpc.version}</version>
      <optional>true</optional>
    </dependency>
    <dependency>
      <groupId>io.grpc</groupId>
      <artifactId>grpc-protobuf</artifactId>
      <version>${grpc.version}</version>
      <optional>true</optional>
      <exclusions>
        <exclusion><groupId>com.google.api.grpc</groupId><artifactId>*</artifactId></exclusion>
      </exclusions>
    </dependency>
    <dependency>
      <groupId>com.google.protobuf</groupId>
      <artifactId>protobuf-java</artifactId>
      <version>${protobuf.version}</version>
      <optional>true</optional>
    </dependency>
  </dependencies>

  <build>
    <plugins>
      <plugin>
        <groupId>io.github.ascopes</groupId>
        <artifactId>protobuf-maven-plugin</artifactId>
        <version>5.1.14</version>
        <executions>
          <execution>
            <goals><goal>generate</goal></goals>
          </execution>
        </executions>
        <configuration>
          <protoc>${protobuf.version}</protoc>
          <sourceDirectories>
            <sourceDirectory>${project.basedir}/../../../proto</sourceDirectory>
          </sourceDirectories>
          <plugins>
            <plugin kind="binary-maven">
              <groupId>io.grpc</groupId>
              <artifactId>protoc-gen-grpc-java</artifactId>
              <version>${grpc.version}</version>
            </plugin>
          </plugins>
        </configuration>
      </plugin>
      <plugin>
        <artifactId>maven-shade-plugin</artifactId>
        <configuration>
          <!-- Spark and Hadoop carry their own, older, Guava and protobuf. -->
          <relocations>
            <relocation>
              <pattern>io.grpc.</pattern>
              <shadedPattern>io.dimkey.shaded.io.grpc.</shadedPattern>
            </relocation>
            <relocation>
              <pattern>io.perfmark.</pattern>
              <shadedPattern>io.dimkey.shaded.io.perfmark.</shadedPattern>
            </relocation>
            <relocation>
              <pattern>com.google.</pattern>
              <shadedPattern>io.dimkey.shaded.com.google.</shadedPattern>
            </relocation>
          </relocations>
          <artifactSet>
            <excludes>
              <exclude>*:*annotations</exclude>
              <exclude>com.google.code.findbugs:*</exclude>
              <exclude>org.jspecify:*</exclude>
            </excludes>
          </artifactSet>
          <filters combine.children="append">
            <!-- Native code cannot be relocated. Netty then uses NIO and the JDK's TLS. The
                 classes that would look for it go too, since Java warns of the mere attempt. -->
            <filter>
              <artifact>io.grpc:grpc-netty-shaded</artifact>
              <excludes>
                <exclude>META-INF/native/**</exclude>
                <exclude>META-INF/native-image/**</exclude>
                <exclude>**/netty/channel/epoll/**</exclude>
                <exclude>**/netty/internal/tcnative/**</exclude>
              </excludes>
            </filter>
          </filters>
          <transformers>
            <transformer implementation="org.apache.maven.plugins.shade.resource.ServicesResourceTransformer"/>
          </transformers>
        </configuration>
      </plugin>
    </plugins>
  </build>
</project>
