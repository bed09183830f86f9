#include "ops/command/secure/certificate.h"

#include "base/buffer.h"
#include "ops/files/output.h"
#include "service/small_file.h"

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#define HOST_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.*"
constexpr int SERIAL_BITS = 127;
/* It is valid from a little earlier, for machines whose clocks are behind. */
constexpr int BACKDATE_SECONDS = 3600;

void dk_credential_free(dk_credential *credential) {
  X509_free(credential->certificate);
  EVP_PKEY_free(credential->key);
}

/* In the notation of OpenSSL's configuration, which is why a host may not hold a comma. */
static dk_status list_hosts(const char *const *hosts, dk_buffer *list, dk_error *error) {
  for (; hosts != nullptr && *hosts != nullptr; hosts++) {
    struct in6_addr parsed;
    const bool is_address =
        inet_pton(AF_INET, *hosts, &parsed) == 1 || inet_pton(AF_INET6, *hosts, &parsed) == 1;
    if (!is_address && (**hosts == '\0' || (*hosts)[strspn(*hosts, HOST_CHARACTERS)] != '\0')) {
      return dk_fail(error, DK_INVALID, "%s is neither a host name nor an address, without a port",
                     dk_quote(dk_bytes_of_string(*hosts)).text);
    }
    dk_buffer_printf(list, "%s%s:%s", list->size == 0 ? "" : ",", is_address ? "IP" : "DNS",
                     *hosts);
  }
  return DK_OK;
}

static bool extend(X509 *certificate, X509 *issuer, int kind, const char *value) {
  X509V3_CTX context = {};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  X509_EXTENSION *extension = X509V3_EXT_conf_nid(nullptr, &context, kind, value);
  const bool added = extension != nullptr && X509_add_ext(certificate, extension, -1);
  X509_EXTENSION_free(extension);
  return added;
}

static bool set_role(X509 *certificate, X509 *issuer, dk_role role, const char *hosts) {
  if (role == DK_ROLE_AUTHORITY) {
    return extend(certificate, issuer, NID_basic_constraints, "critical,CA:TRUE,pathlen:0") &&
           extend(certificate, issuer, NID_key_usage, "critical,keyCertSign,cRLSign");
  }
  const bool serves = role == DK_ROLE_SERVER;
  return extend(certificate, issuer, NID_basic_constraints, "critical,CA:FALSE") &&
         extend(certificate, issuer, NID_key_usage, "critical,digitalSignature") &&
         extend(certificate, issuer, NID_ext_key_usage, serves ? "serverAuth" : "clientAuth") &&
         (!serves || extend(certificate, issuer, NID_subject_alt_name, hosts));
}

static bool set_serial(X509 *certificate) {
  BIGNUM *number = BN_new();
  const bool set = BN_rand(number, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
                   BN_to_ASN1_INTEGER(number, X509_get_serialNumber(certificate)) != nullptr;
  BN_free(number);
  return set;
}

static bool fill_in(const dk_certificate_plan *plan, const char *hosts, const dk_credential *issuer,
                    const dk_credential *made) {
  X509 *certificate = made->certificate;
  return X509_set_version(certificate, X509_VERSION_3) && set_serial(certificate) &&
         X509_gmtime_adj(X509_getm_notBefore(certificate), -BACKDATE_SECONDS) &&
         X509_time_adj_ex(X509_getm_notAfter(certificate), plan->days, 0, nullptr) &&
         X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName,
                                    MBSTRING_UTF8, (const uint8_t *)plan->common_name, -1, -1, 0) &&
         X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate)) &&
         X509_set_pubkey(certificate, made->key) &&
         set_role(certificate, issuer->certificate, plan->role, hosts) &&
         extend(certificate, issuer->certificate, NID_subject_key_identifier, "hash") &&
         extend(certificate, issuer->certificate, NID_authority_key_identifier, "keyid,issuer") &&
         X509_sign(certificate, issuer->key, EVP_sha256());
}

dk_status dk_credential_make(const dk_certificate_plan *plan, const dk_credential *issuer,
                             dk_credential *made, dk_error *error) {
  DK_AUTO_BUFFER hosts = {};
  DK_TRY(list_hosts(plan->hosts, &hosts, error));
  *made = (dk_credential){X509_new(), EVP_EC_gen("P-256")};
  if (!fill_in(plan, dk_buffer_string(&hosts), issuer != nullptr ? issuer : made, made)) {
    return dk_fail(error, DK_INVALID, "cannot make the certificate of %s: %s", plan->common_name,
                   ERR_reason_error_string(ERR_get_error()));
  }
  return DK_OK;
}

static dk_status write_file(const char *stem, const char *suffix, unsigned mode, BIO *text,
                            dk_error *error) {
  DK_AUTO_FREE char *path = dk_format("%s%s", stem, suffix);
  char *data = nullptr;
  const long size = BIO_get_mem_data(text, &data);
  DK_AUTO_OUTPUT *output = nullptr;
  DK_TRY(dk_output_open(path, mode, &output, error));
  DK_TRY(dk_output_write(output, dk_bytes_of(data, (size_t)size), error));
  return dk_output_commit(output, error);
}

dk_status dk_credential_write(const dk_credential *credential, const char *stem, dk_error *error) {
  BIO *key = BIO_new(BIO_s_mem());
  BIO *certificate = BIO_new(BIO_s_mem());
  DK_ASSERT(PEM_write_bio_PrivateKey(key, credential->key, nullptr, nullptr, 0, nullptr, nullptr));
  DK_ASSERT(PEM_write_bio_X509(certificate, credential->certificate));
  dk_status status = write_file(stem, ".key", 0600, key, error);
  if (status == DK_OK) {
    status = write_file(stem, ".pem", 0644, certificate, error);
  }
  BIO_free(key);
  BIO_free(certificate);
  return status;
}

static dk_status read_file(const char *stem, const char *suffix, dk_arena *arena, const char **text,
                           dk_error *error) {
  DK_AUTO_FREE char *path = dk_format("%s%s", stem, suffix);
  return dk_read_small_file(path, arena, text, error);
}

dk_status dk_credential_read(const char *stem, dk_credential *credential, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  const char *certificate_text = nullptr;
  const char *key_text = nullptr;
  DK_TRY(read_file(stem, ".pem", &arena, &certificate_text, error));
  DK_TRY(read_file(stem, ".key", &arena, &key_text, error));
  BIO *certificate = BIO_new_mem_buf(certificate_text, -1);
  BIO *key = BIO_new_mem_buf(key_text, -1);
  *credential = (dk_credential){PEM_read_bio_X509(certificate, nullptr, nullptr, ""),
                                PEM_read_bio_PrivateKey(key, nullptr, nullptr, "")};
  BIO_free(certificate);
  BIO_free(key);
  if (credential->certificate == nullptr || credential->key == nullptr ||
      X509_check_private_key(credential->certificate, credential->key) != 1) {
    return dk_fail(error, DK_INVALID, "%s.pem and %s.key are not a certificate and its key", stem,
                   stem);
  }
  return DK_OK;
}
