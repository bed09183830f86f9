package io.dimkey.mapreduce.csv;

import io.dimkey.ClientOptions;
import java.nio.file.Path;
import java.time.Duration;
import picocli.CommandLine.Option;

/** The flags that say how to reach the service. Their files are read where the job is submitted. */
final class ServerFlags {
  @Option(names = "--server", paramLabel = "HOST:PORT[,...]", description = "Else $DIMKEY_SERVER.")
  private String server;

  @Option(names = "--store-id", paramLabel = "UUID", description = "Refuse any other store.")
  private String storeId = "";

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      description = "Without progress. Default 60.")
  private double timeout = 60;

  @Option(names = "--tls", description = "Use TLS, with the system's roots.")
  private boolean tls;

  @Option(names = "--tls-ca", paramLabel = "FILE", description = "Use TLS, with these roots.")
  private Path tlsCa;

  @Option(names = "--tls-cert", paramLabel = "FILE", description = "The client's certificate.")
  private Path tlsCert;

  @Option(names = "--tls-key", paramLabel = "FILE", description = "Its private key.")
  private Path tlsKey;

  @Option(names = "--token-file", paramLabel = "FILE", description = "A bearer token.")
  private Path tokenFile;

  ClientOptions toOptions() {
    ClientOptions options =
        ClientOptions.of(server)
            .storeId(storeId)
            .timeout(Duration.ofMillis((long) (timeout * 1000)));
    options = tls ? options.tls() : options;
    options = tlsCa != null ? options.tlsCa(tlsCa) : options;
    options = tlsCert != null ? options.tlsCert(tlsCert) : options;
    options = tlsKey != null ? options.tlsKey(tlsKey) : options;
    return tokenFile != null ? options.tokenFile(tokenFile) : options;
  }
}
