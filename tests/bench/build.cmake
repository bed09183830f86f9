# The benchmark's load driver. It is built with the tests, so that it cannot rot.
if(NOT DK_TESTS)
  return()
endif()
pkg_check_modules(bench_peers REQUIRED IMPORTED_TARGET hiredis libpq)
file(GLOB driver_sources CONFIGURE_DEPENDS tests/bench/driver/*.c)
add_executable(dimkey-load ${driver_sources})
target_link_libraries(dimkey-load PRIVATE dk_client PkgConfig::bench_peers PkgConfig::popt m)
