#include "grpc/reflection/v1alpha/reflection.pb-c.h"
#include "service/standard/reflection.h"

const dk_handlers dk_alpha_reflection_handlers = {
    &grpc__reflection__v1alpha__server_reflection__descriptor, &dk_reflection_method, 1};
