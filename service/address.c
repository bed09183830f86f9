#include "service/address.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

static bool is_port(const char *text) {
  const size_t digits = strspn(text, "0123456789");
  return digits > 0 && digits <= 5 && text[digits] == '\0' &&
         strtol(text, nullptr, 10) <= UINT16_MAX;
}

static dk_status resolve(const char *host, const char *port, dk_address *address, dk_error *error) {
  const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
  struct addrinfo *found = nullptr;
  const int failure = getaddrinfo(host, port, &hints, &found);
  if (failure != 0) {
    return dk_fail(error, DK_INVALID, "cannot resolve %s: %s", host, gai_strerror(failure));
  }
  DK_ASSERT(found != nullptr);
  const struct addrinfo *chosen = found;
  for (const struct addrinfo *each = found; each != nullptr; each = each->ai_next) {
    if (each->ai_family == AF_INET) {
      chosen = each;
      break;
    }
  }
  memcpy(address, chosen->ai_addr, chosen->ai_addrlen);
  freeaddrinfo(found);
  return DK_OK;
}

dk_status dk_address_resolve(const char *text, dk_address *address, dk_error *error) {
  DK_AUTO_FREE char *host = dk_copy_string(text);
  char *colon = strrchr(host, ':');
  if (colon == nullptr || colon == host || !is_port(colon + 1)) {
    return dk_fail(error, DK_INVALID, "%s is not HOST:PORT, such as 127.0.0.1:7411",
                   dk_quote(dk_bytes_of_string(text)).text);
  }
  *colon = '\0';
  const bool bracketed = host[0] == '[' && colon[-1] == ']';
  if (bracketed) {
    colon[-1] = '\0';
  }
  return resolve(host + bracketed, colon + 1, address, error);
}

dk_address_text dk_address_format(const dk_address *address) {
  char host[INET6_ADDRSTRLEN];
  dk_address_text out;
  if (address->any.sa_family == AF_INET) {
    inet_ntop(AF_INET, &address->v4.sin_addr, host, sizeof host);
    snprintf(out.text, sizeof out.text, "%s:%d", host, ntohs(address->v4.sin_port));
  } else {
    inet_ntop(AF_INET6, &address->v6.sin6_addr, host, sizeof host);
    snprintf(out.text, sizeof out.text, "[%s]:%d", host, ntohs(address->v6.sin6_port));
  }
  return out;
}

void dk_address_set_port(dk_address *address, int port) {
  *(address->any.sa_family == AF_INET ? &address->v4.sin_port : &address->v6.sin6_port) =
      htons((uint16_t)port);
}

bool dk_address_is_loopback(const dk_address *address) {
  if (address->any.sa_family == AF_INET) {
    return ntohl(address->v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return IN6_IS_ADDR_LOOPBACK(&address->v6.sin6_addr);
}

dk_status dk_address_listen(dk_address *address, int *descriptor, dk_error *error) {
  const int on = 1;
  socklen_t size = sizeof *address;
  const int opened = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (opened >= 0 && setsockopt(opened, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
      bind(opened, &address->any, size) == 0 && listen(opened, SOMAXCONN) == 0 &&
      getsockname(opened, &address->any, &size) == 0) {
    *descriptor = opened;
    return DK_OK;
  }
  const int cause = errno;
  if (opened >= 0) {
    close(opened);
  }
  return dk_fail_errno(error, cause, "cannot listen on %s", dk_address_format(address).text);
}
