# The load driver of the benchmark's table rows.
if(NOT DK_TESTS)
  return()
endif()
pkg_check_modules(table_peers REQUIRED IMPORTED_TARGET libpq)
file(GLOB table_driver_sources CONFIGURE_DEPENDS tests/bench/tables/*.c)
add_executable(dimkey-table-load ${table_driver_sources} tests/bench/driver/shapes.c)
target_link_libraries(dimkey-table-load PRIVATE dk_client PkgConfig::table_peers)
