#include "clients/c/retry.h"

constexpr int64_t FIRST_BACKOFF = 10 * DK_MILLISECOND;
constexpr int64_t LONGEST_BACKOFF = DK_SECOND;
constexpr int64_t LONGEST_FIRST_SILENCE = 10 * DK_SECOND;

dk_retry dk_retry_start(const dk_client *client) {
  const int64_t servers = (int64_t)client->transport->server_count;
  const int64_t timeout = client->timeout_micros;
  return (dk_retry){
      .client = client,
      .give_up_at = dk_steady_micros() + timeout,
      .silence_micros =
          servers > 1 ? DK_MIN(timeout / (2 * servers), LONGEST_FIRST_SILENCE) : timeout,
  };
}

int64_t dk_retry_deadline(const dk_retry *retry) {
  if (retry->client->transport->server_count == 0) {
    return INT64_MAX;
  }
  return DK_MIN(retry->give_up_at, dk_steady_micros() + retry->silence_micros);
}

/* Between half of `micros` and all of it, so that clients that failed together drift apart. */
static int64_t jitter(int64_t micros) {
  uint32_t random = 0;
  dk_random_fill(&random, sizeof random);
  return micros - random % (micros / 2 + 1);
}

/* The last try is cut short, and its silence alone would hide why the others failed. */
static void give_up(const dk_retry *retry, dk_error *error) {
  const char *earlier = retry->last_failure.message;
  const bool differs = earlier[0] != '\0' && strcmp(earlier, error->message) != 0;
  dk_error_set(error, DK_UNAVAILABLE, "gave up after %g s without progress: %s%s%s",
               (double)retry->client->timeout_micros / DK_SECOND, error->message,
               differs ? "; before that: " : "", differs ? earlier : "");
}

bool dk_retry_again(dk_retry *retry, dk_error *error) {
  const dk_client *client = retry->client;
  if (error->status != DK_UNAVAILABLE || client->transport->server_count == 0) {
    return false;
  }
  const int64_t left = DK_MAX(retry->give_up_at - dk_steady_micros(), 0);
  const int64_t pause = jitter(retry->backoff_micros);
  dk_sleep_micros(DK_MIN(pause, left));
  if (pause >= left) {
    give_up(retry, error);
    return false;
  }
  retry->last_failure = *error;
  retry->backoff_micros = DK_MIN(DK_MAX(2 * retry->backoff_micros, FIRST_BACKOFF), LONGEST_BACKOFF);
  /* Every server may be slow rather than dead. */
  retry->silence_micros = DK_MIN(retry->silence_micros * 3 / 2, client->timeout_micros);
  return true;
}
