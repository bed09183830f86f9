#include "clients/c/grpc/security.h"

#include "base/buffer.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

constexpr size_t FILE_MAX_BYTES = 4 * DK_MIB;
constexpr int TOKEN_MAX_BYTES = 4096;
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"

static const char *setting(const char *given, const char *variable, dk_arena *arena) {
  const char *value = given != nullptr ? given : getenv(variable);
  return value != nullptr && value[0] != '\0' ? dk_arena_copy_string(arena, value) : nullptr;
}

static bool is_switched_on(const char *value) {
  static const char *const off[] = {"0", "false", "no", "off"};
  for (size_t i = 0; value != nullptr && i < DK_LENGTH(off); i++) {
    if (strcasecmp(value, off[i]) == 0) {
      return false;
    }
  }
  return value != nullptr;
}

/* Without the byte order mark that some editors write. */
static dk_status read_text(const char *path, const char *what, dk_arena *arena, const char **text,
                           dk_error *error) {
  FILE *file = fopen(path, "re");
  if (file == nullptr) {
    return dk_fail_errno(error, errno, "cannot read the %s %s", what, path);
  }
  DK_AUTO_BUFFER buffer = {};
  buffer.size = fread(dk_buffer_reserve(&buffer, FILE_MAX_BYTES), 1, FILE_MAX_BYTES, file);
  const int failure = ferror(file) ? errno : buffer.size == FILE_MAX_BYTES ? EFBIG : 0;
  (void)fclose(file);
  if (failure != 0) {
    return dk_fail_errno(error, failure, "cannot read the %s %s", what, path);
  }
  const dk_bytes mark = dk_bytes_of_string(BYTE_ORDER_MARK);
  const dk_bytes bytes = dk_buffer_bytes(&buffer);
  const size_t skipped = dk_bytes_start_with(bytes, mark) ? mark.size : 0;
  *text = (const char *)dk_arena_copy(arena, dk_bytes_after(bytes, skipped)).data;
  return DK_OK;
}

static dk_status make_authorization(const char *token, dk_arena *arena, const char **authorization,
                                    dk_error *error) {
  token += strspn(token, BLANKS);
  size_t length = 0;
  while (token[length] > ' ' && token[length] <= '~') {
    length++;
  }
  if (length == 0 || length > TOKEN_MAX_BYTES || token[length + strspn(token + length, BLANKS)]) {
    return dk_fail(error, DK_INVALID, "a token is one word of printable ASCII, and this is not");
  }
  DK_AUTO_FREE char *header = dk_format("Bearer %.*s", (int)length, token);
  *authorization = dk_arena_copy_string(arena, header);
  return DK_OK;
}

static dk_status load_token(const dk_client_options *options, dk_arena *arena,
                            const char **authorization, dk_error *error) {
  const char *token = setting(options->token, "DIMKEY_TOKEN", arena);
  const char *path = setting(options->token_file, "DIMKEY_TOKEN_FILE", arena);
  if (options->token == nullptr && path != nullptr) {
    DK_TRY(read_text(path, "token file", arena, &token, error));
  }
  return token != nullptr ? make_authorization(token, arena, authorization, error) : DK_OK;
}

dk_status dk_client_security_load(dk_client_security *security, const dk_client_options *options,
                                  dk_arena *arena, dk_error *error) {
  *security = (dk_client_security){
      .tls_ca = setting(options->tls_ca, "DIMKEY_TLS_CA", arena),
      .tls_cert = setting(options->tls_cert, "DIMKEY_TLS_CERT", arena),
      .tls_key = setting(options->tls_key, "DIMKEY_TLS_KEY", arena),
  };
  if ((security->tls_cert == nullptr) != (security->tls_key == nullptr)) {
    return dk_fail(error, DK_INVALID, "a TLS certificate and its key must be given together");
  }
  security->tls = options->tls || is_switched_on(getenv("DIMKEY_TLS")) ||
                  security->tls_ca != nullptr || security->tls_cert != nullptr;
  return load_token(options, arena, &security->authorization, error);
}

/* Leaves `*text` alone if there is no path. */
static dk_status read_pem(const char *path, const char *what, const char *label, dk_arena *arena,
                          const char **text, dk_error *error) {
  if (path == nullptr) {
    return DK_OK;
  }
  *text = "";
  DK_TRY(read_text(path, what, arena, text, error));
  if (strstr(*text, label) == nullptr) {
    return dk_fail(error, DK_INVALID, "the %s %s is not in PEM form", what, path);
  }
  if (strstr(*text, "ENCRYPTED PRIVATE KEY") != nullptr || strstr(*text, ",ENCRYPTED") != nullptr) {
    return dk_fail(error, DK_INVALID, "the %s %s needs a passphrase: remove it", what, path);
  }
  return DK_OK;
}

dk_status dk_client_security_credentials(const dk_client_security *security,
                                         grpc_channel_credentials **credentials, dk_error *error) {
  if (!security->tls) {
    *credentials = grpc_insecure_credentials_create();
    return DK_OK;
  }
  DK_AUTO_ARENA arena = {};
  const char *roots = nullptr;
  grpc_ssl_pem_key_cert_pair own = {};
  DK_TRY(read_pem(security->tls_ca, "CA certificate", "CERTIFICATE-----", &arena, &roots, error));
  DK_TRY(read_pem(security->tls_cert, "TLS certificate", "CERTIFICATE-----", &arena,
                  &own.cert_chain, error));
  DK_TRY(
      read_pem(security->tls_key, "TLS key", "PRIVATE KEY-----", &arena, &own.private_key, error));
  *credentials = grpc_ssl_credentials_create(roots, own.cert_chain != nullptr ? &own : nullptr,
                                             nullptr, nullptr);
  return DK_OK;
}
