/* The wire contract as protoc describes it: a serialized FileDescriptorProto for each file. All
 * results last as long as the process, and are empty if there is no such file. */
#pragma once

#include "base/buffer.h"

dk_bytes dk_descriptor_of_file(dk_bytes name);
/* `symbol` is the full name of a service, message or enum, or lies within one. */
dk_bytes dk_descriptor_of_symbol(dk_bytes symbol);
/* Appends `file` and all that it imports to an array of dk_bytes, each once. */
void dk_descriptor_collect(dk_bytes file, dk_buffer *files);
