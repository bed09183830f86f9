#pragma once

#include "service/call.h"

/* Keys.Preview. */
dk_handler dk_handle_preview;
