/* An address to listen on. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} dk_address;

typedef struct {
  char text[64];
} dk_address_text;

/* Parses HOST:PORT or [IPV6]:PORT. A name stands for one address, an IPv4 one if it has any:
 * gRPC would call a name bound when only some of its addresses are. */
dk_status dk_address_resolve(const char *text, dk_address *address, dk_error *error);
dk_address_text dk_address_format(const dk_address *address);
void dk_address_set_port(dk_address *address, int port);
bool dk_address_is_loopback(const dk_address *address);

/* Opens a listening socket, and puts the port that it got into `address`. */
dk_status dk_address_listen(dk_address *address, int *descriptor, dk_error *error);
