/* Tables.LoadTable. */
#pragma once

#include "service/call.h"

dk_handler dk_handle_table_load;
