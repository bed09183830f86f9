# Each tests/unit/NAME_test.c is a CUnit program, and a ctest test called NAME.
if(NOT DK_TESTS)
  return()
endif()
enable_testing()
pkg_check_modules(cunit REQUIRED IMPORTED_TARGET cunit)
dk_layer(dk_test_support tests/support LINKS dk_ops PkgConfig::cunit)

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS tests/unit/*_test.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(program ${source} NAME_WE)
  add_executable(${program} ${source})
  target_link_libraries(${program} PRIVATE dk_test_support)
  set_target_properties(${program} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/unit)
  string(REGEX REPLACE "_test$" "" name ${program})
  add_test(NAME ${name} COMMAND ${program} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300
                       ENVIRONMENT DIMKEY=${PROJECT_BINARY_DIR}/dimkey)
endforeach()
