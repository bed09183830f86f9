# The driver of lookups by time. It is built with the tests, so that it cannot rot.
if(NOT DK_TESTS)
  return()
endif()
pkg_check_modules(history_peer REQUIRED IMPORTED_TARGET libpq)
add_executable(dimkey-as-of tests/bench/history/as_of.c)
target_link_libraries(dimkey-as-of PRIVATE dk_client PkgConfig::history_peer)
