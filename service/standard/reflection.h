/* The one method of reflection, which is offered under two service names. */
#pragma once

#include "service/call.h"

extern const dk_method dk_reflection_method;
