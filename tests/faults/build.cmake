if(NOT DK_TESTS)
  return()
endif()

# It replaces malloc, as the sanitizers do.
if(NOT DK_SANITIZE)
  add_library(fault_layer MODULE tests/faults/layer.c)
  target_compile_options(fault_layer PRIVATE -U_FORTIFY_SOURCE)
  set_target_properties(fault_layer PROPERTIES C_VISIBILITY_PRESET default)
endif()

file(GLOB fuzz_targets CONFIGURE_DEPENDS tests/faults/fuzz/*targets.c)
add_executable(fuzz tests/faults/fuzz/seeded_main.c ${fuzz_targets})
target_link_libraries(fuzz PRIVATE dk_test_support)

if(DK_SANITIZE MATCHES fuzzer)
  add_executable(libfuzzer ${fuzz_targets})
  target_link_libraries(libfuzzer PRIVATE dk_ops -fsanitize=fuzzer)
endif()

add_executable(fuzz_recorder ops/command/main.c tests/faults/fuzz/recorder.c)
target_link_libraries(fuzz_recorder PRIVATE dk_ops)
foreach(function dispatch message_unpack column_from_wire mutation_submit batch_put)
  target_link_options(fuzz_recorder PRIVATE -Wl,--wrap=dk_${function})
endforeach()
