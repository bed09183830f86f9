#include "service/access/tls.h"

#include "base/log.h"
#include "base/thread.h"
#include "service/small_file.h"

#include <openssl/err.h>
#include <openssl/pem.h>

/* What OpenSSL's default level asks of a key: RSA of 2048 bits. */
constexpr int MIN_SECURITY_BITS = 112;

struct dk_tls {
  dk_tls_parts paths;
  dk_error last_failure;
  pthread_mutex_t mutex; /* guards the rest against the thread that reloads */
  dk_arena arena;
  dk_tls_state state;
};

/* The first certificate of a chain, or NULL if there is none or any of them is garbled. */
static X509 *parse_certificate(const char *pem) {
  BIO *source = BIO_new_mem_buf(pem, -1);
  X509 *first = PEM_read_bio_X509(source, nullptr, nullptr, "");
  for (X509 *next = nullptr; (next = PEM_read_bio_X509(source, nullptr, nullptr, "")) != nullptr;) {
    X509_free(next);
  }
  BIO_free(source);
  if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
    X509_free(first);
    first = nullptr;
  }
  ERR_clear_error();
  return first;
}

static dk_status check_key(const X509 *certificate, const dk_tls_parts *paths, const char *pem,
                           dk_error *error) {
  BIO *source = BIO_new_mem_buf(pem, -1);
  EVP_PKEY *key = PEM_read_bio_PrivateKey(source, nullptr, nullptr, "");
  BIO_free(source);
  dk_status status = DK_OK;
  if (key == nullptr) {
    status =
        dk_fail(error, DK_INVALID, "%s holds no PEM private key without a passphrase", paths->key);
  } else if (X509_check_private_key(certificate, key) != 1) {
    status = dk_fail(error, DK_INVALID, "%s is not the key of %s", paths->key, paths->certificate);
  } else if (EVP_PKEY_get_security_bits(key) < MIN_SECURITY_BITS) {
    status = dk_fail(error, DK_INVALID, "the key in %s is too short", paths->key);
  }
  EVP_PKEY_free(key);
  ERR_clear_error();
  return status;
}

static dk_status refuse_certificate(const char *path, dk_error *error) {
  return dk_fail(error, DK_INVALID, "%s holds no PEM certificate, or a garbled one", path);
}

static dk_status check_parts(const dk_tls_parts *paths, dk_tls_state *state, dk_error *error) {
  if (state->pem.authority != nullptr) {
    X509 *authority = parse_certificate(state->pem.authority);
    DK_TRY(authority == nullptr ? refuse_certificate(paths->authority, error) : DK_OK);
    X509_free(authority);
  }
  X509 *certificate = parse_certificate(state->pem.certificate);
  DK_TRY(certificate == nullptr ? refuse_certificate(paths->certificate, error) : DK_OK);
  struct tm expiry = {};
  ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &expiry);
  state->expiry_seconds = timegm(&expiry);
  const dk_status status = check_key(certificate, paths, state->pem.key, error);
  X509_free(certificate);
  if (status == DK_OK && state->expiry_seconds < dk_wall_micros() / DK_SECOND) {
    return dk_fail(error, DK_INVALID, "the certificate in %s has expired", paths->certificate);
  }
  return status;
}

static dk_status read_parts(const dk_tls_parts *paths, dk_arena *arena, dk_tls_parts *pem,
                            dk_error *error) {
  DK_TRY(dk_read_small_file(paths->certificate, arena, &pem->certificate, error));
  DK_TRY(dk_read_small_file(paths->key, arena, &pem->key, error));
  return paths->authority == nullptr
             ? DK_OK
             : dk_read_small_file(paths->authority, arena, &pem->authority, error);
}

static bool are_same(const dk_tls_parts *a, const dk_tls_parts *b) {
  return strcmp(a->certificate, b->certificate) == 0 && strcmp(a->key, b->key) == 0 &&
         (a->authority == nullptr || strcmp(a->authority, b->authority) == 0);
}

static dk_tls_state copy_state(dk_tls_state state, dk_arena *arena) {
  dk_tls_parts *pem = &state.pem;
  pem->certificate = dk_arena_copy_string(arena, pem->certificate);
  pem->key = dk_arena_copy_string(arena, pem->key);
  pem->authority =
      pem->authority == nullptr ? nullptr : dk_arena_copy_string(arena, pem->authority);
  return state;
}

static dk_status load(dk_tls *tls, dk_error *error) {
  DK_AUTO_ARENA arena = {};
  dk_tls_state next = {.generation = tls->state.generation + 1};
  DK_TRY(read_parts(&tls->paths, &arena, &next.pem, error));
  if (tls->state.generation > 0 && are_same(&next.pem, &tls->state.pem)) {
    return DK_OK;
  }
  DK_TRY(check_parts(&tls->paths, &next, error));
  DK_LOCK(&tls->mutex);
  dk_arena_reset(&tls->arena);
  tls->state = copy_state(next, &tls->arena);
  return DK_OK;
}

dk_status dk_tls_open(const dk_tls_parts *paths, dk_tls **tls, dk_error *error) {
  dk_tls *made = dk_allocate(1, sizeof *made);
  made->paths = *paths;
  pthread_mutex_init(&made->mutex, nullptr);
  if (load(made, error) != DK_OK) {
    dk_tls_close(made);
    return error->status;
  }
  *tls = made;
  return DK_OK;
}

void dk_tls_close(dk_tls *tls) {
  if (tls != nullptr) {
    dk_arena_free(&tls->arena);
    free(tls);
  }
}

bool dk_tls_reload(dk_tls *tls) {
  const uint64_t before = tls->state.generation;
  dk_error failure = {};
  if (load(tls, &failure) != DK_OK && strcmp(failure.message, tls->last_failure.message) != 0) {
    dk_log(DK_LOG_WARNING, "certificate_refused", "%s; the last one stays in use", failure.message);
  }
  tls->last_failure = failure;
  if (tls->state.generation != before) {
    dk_log(DK_LOG_INFO, "certificate_reloaded", "new connections use %s", tls->paths.certificate);
  }
  return tls->state.generation != before;
}

dk_tls_state dk_tls_read(dk_tls *tls, dk_arena *arena) {
  DK_LOCK(&tls->mutex);
  return copy_state(tls->state, arena);
}
