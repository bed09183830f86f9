/* Making X.509 certificates, each with a new P-256 key. */
#pragma once

#include "base/error.h"
#include "base/memory.h"

#include <openssl/x509.h>

typedef struct {
  X509 *certificate;
  EVP_PKEY *key;
} dk_credential;

#define DK_AUTO_CREDENTIAL DK_CLEANUP(dk_credential_free) dk_credential

typedef enum {
  DK_ROLE_AUTHORITY,
  DK_ROLE_SERVER,
  DK_ROLE_CLIENT,
} dk_role;

typedef struct {
  dk_role role;
  const char *common_name;
  const char *const *hosts; /* of a server: names and addresses, then NULL */
  int days;
} dk_certificate_plan;

/* `issuer` is NULL for an authority, which signs itself. */
dk_status dk_credential_make(const dk_certificate_plan *plan, const dk_credential *issuer,
                             dk_credential *made, dk_error *error);
/* As STEM.pem and STEM.key. Only its owner may read the key. */
dk_status dk_credential_write(const dk_credential *credential, const char *stem, dk_error *error);
dk_status dk_credential_read(const char *stem, dk_credential *credential, dk_error *error);
void dk_credential_free(dk_credential *credential);
