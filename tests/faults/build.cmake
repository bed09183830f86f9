if(NOT DK_TESTS)
  return()
endif()

# It replaces malloc, as the sanitizers do.
if(NOT DK_SANITIZE)
  add_library(fault_layer MODULE tests/faults/layer.c)
  target_compile_options(fault_layer PRIVATE -U_FORTIFY_SOURCE)
  set_target_properties(fault_layer PROPERTIES C_VISIBILITY_PRESET default)
endif()
