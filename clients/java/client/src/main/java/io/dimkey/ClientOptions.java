package io.dimkey;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Metadata;
import io.grpc.TlsChannelCredentials;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * Where the service is and how to reach it. Immutable: each setter returns a changed copy.
 *
 * <p>Files are read when they are named, so a serialized copy works on a machine that lacks them.
 * It holds the secrets too.
 */
public final class ClientOptions implements Serializable, Cloneable {
  private static final long serialVersionUID = 1L;
  private static final List<String> NO = List.of("", "0", "false", "no", "off");

  private final String servers;
  private Duration timeout = Duration.ofSeconds(60);
  private String storeId = "";
  private String token = "";
  private boolean tls;
  private byte[] tlsCa;
  private byte[] tlsCert;
  private byte[] tlsKey;

  private ClientOptions(String servers) {
    this.servers = servers;
    addresses();
  }

  /** For {@code HOST:PORT[,HOST:PORT...]}, with TLS and the token as the environment says. */
  public static ClientOptions of(String servers) {
    return of(servers, System.getenv());
  }

  /** As {@link #of(String)} in the given environment. Null servers mean its DIMKEY_SERVER. */
  public static ClientOptions of(String servers, Map<String, String> environment) {
    String named = servers != null ? servers : environment.getOrDefault("DIMKEY_SERVER", "");
    if (named.isEmpty()) {
      throw DimkeyException.invalid("no server: give HOST:PORT or set DIMKEY_SERVER");
    }
    ClientOptions options = new ClientOptions(named);
    options.tls = !NO.contains(environment.getOrDefault("DIMKEY_TLS", "").toLowerCase(Locale.ROOT));
    options.tlsCa = readNamed(environment, "DIMKEY_TLS_CA");
    options.tlsCert = readNamed(environment, "DIMKEY_TLS_CERT");
    options.tlsKey = readNamed(environment, "DIMKEY_TLS_KEY");
    byte[] token = readNamed(environment, "DIMKEY_TOKEN_FILE");
    return options.token(
        token != null ? new String(token, UTF_8) : environment.getOrDefault("DIMKEY_TOKEN", ""));
  }

  /** Bounds the time without progress, retries included. The default is a minute. */
  public ClientOptions timeout(Duration value) {
    if (value.isNegative() || value.isZero()) {
      throw DimkeyException.invalid("the timeout must be more than zero");
    }
    ClientOptions copy = copy();
    copy.timeout = value;
    return copy;
  }

  Duration timeout() {
    return timeout;
  }

  /** Refuses any store but the one with this UUID. */
  public ClientOptions storeId(String uuid) {
    ClientOptions copy = copy();
    copy.storeId = headerText(uuid, "store id");
    return copy;
  }

  /** Turns TLS on, with the system's roots unless {@link #tlsCa} names others. */
  public ClientOptions tls() {
    ClientOptions copy = copy();
    copy.tls = true;
    return copy;
  }

  /** Turns TLS on, and trusts only the certificates in this PEM file. */
  public ClientOptions tlsCa(Path file) {
    ClientOptions copy = copy();
    copy.tlsCa = read(file);
    return copy;
  }

  /** Turns TLS on, and shows the server the certificate in this PEM file. */
  public ClientOptions tlsCert(Path file) {
    ClientOptions copy = copy();
    copy.tlsCert = read(file);
    return copy;
  }

  /** The private key of {@link #tlsCert}, as unencrypted PKCS #8 in PEM. */
  public ClientOptions tlsKey(Path file) {
    ClientOptions copy = copy();
    copy.tlsKey = read(file);
    return copy;
  }

  /** A bearer token. Beyond loopback it needs TLS. */
  public ClientOptions token(String value) {
    ClientOptions copy = copy();
    copy.token = headerText(value, "token");
    return copy;
  }

  /** A file that holds the {@link #token}. */
  public ClientOptions tokenFile(Path file) {
    return token(new String(read(file), UTF_8));
  }

  List<HostAndPort> addresses() {
    List<HostAndPort> addresses = new ArrayList<>();
    for (String text : servers.split(",", -1)) {
      try {
        HostAndPort address = HostAndPort.fromString(text.trim());
        if (!address.hasPort() || address.getHost().isEmpty()) {
          throw new IllegalArgumentException(text);
        }
        addresses.add(address);
      } catch (IllegalArgumentException e) {
        throw DimkeyException.invalid("the address '" + text + "' is not HOST:PORT");
      }
    }
    return addresses;
  }

  Metadata headers() {
    Metadata headers = new Metadata();
    if (!storeId.isEmpty()) {
      headers.put(Metadata.Key.of("dimkey-store-id", Metadata.ASCII_STRING_MARSHALLER), storeId);
    }
    if (!token.isEmpty()) {
      headers.put(
          Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER), "Bearer " + token);
    }
    return headers;
  }

  ChannelCredentials credentials() {
    if (tls || tlsCa != null || tlsCert != null || tlsKey != null) {
      return tlsCredentials();
    }
    if (!token.isEmpty() && !addresses().stream().allMatch(ClientOptions::isLoopback)) {
      throw DimkeyException.invalid(
          "a token is never sent in clear beyond loopback: turn TLS on for " + servers);
    }
    return InsecureChannelCredentials.create();
  }

  private ChannelCredentials tlsCredentials() {
    if ((tlsCert == null) != (tlsKey == null)) {
      throw DimkeyException.invalid("a TLS certificate and its key must be given together");
    }
    TlsChannelCredentials.Builder builder = TlsChannelCredentials.newBuilder();
    try {
      if (tlsCa != null) {
        builder.trustManager(new ByteArrayInputStream(tlsCa));
      }
      if (tlsCert != null) {
        builder.keyManager(new ByteArrayInputStream(tlsCert), new ByteArrayInputStream(tlsKey));
      }
    } catch (IOException e) {
      throw new AssertionError("reading from memory", e);
    }
    return builder.build();
  }

  private static boolean isLoopback(HostAndPort address) {
    String host = address.getHost();
    return host.equalsIgnoreCase("localhost")
        || (InetAddresses.isInetAddress(host) && InetAddresses.forString(host).isLoopbackAddress());
  }

  private static String headerText(String value, String what) {
    String text = value.trim();
    if (!text.matches("[ -~]*")) {
      throw DimkeyException.invalid("the " + what + " must be one line of printable ASCII");
    }
    return text;
  }

  private static byte[] readNamed(Map<String, String> environment, String variable) {
    String file = environment.getOrDefault(variable, "");
    return file.isEmpty() ? null : read(Path.of(file));
  }

  private static byte[] read(Path file) {
    try {
      return Files.readAllBytes(file);
    } catch (IOException e) {
      throw DimkeyException.invalid("cannot read " + file + ": " + e.getClass().getSimpleName());
    }
  }

  private ClientOptions copy() {
    try {
      return (ClientOptions) clone();
    } catch (CloneNotSupportedException e) {
      throw new AssertionError(e);
    }
  }

  /** The addresses, and no secret. */
  @Override
  public String toString() {
    return servers;
  }
}
