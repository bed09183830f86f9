/* The limits and metadata names that types.proto and keys.proto state. */
#pragma once

#include "base/memory.h"

constexpr size_t DK_MESSAGE_MAX_BYTES = 16 * DK_MIB;
/* So that a reply's ids fit gRPC's default limit of 4 MiB. */
constexpr int DK_MESSAGE_MAX_KEYS = 500000;
/* What a sender that splits its rows aims for. A server with the least memory still takes it. */
constexpr size_t DK_MESSAGE_TARGET_BYTES = DK_MIB;
/* The same for a stream whose rows the server collects, out of the same share of its memory. */
constexpr size_t DK_UPLOAD_TARGET_BYTES = 256 * DK_KIB;

#define DK_STORE_ID_HEADER "dimkey-store-id"
#define DK_AUTHORIZATION_HEADER "authorization"
#define DK_ERROR_TRAILER "dimkey-error-bin"
