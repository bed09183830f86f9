# Builds the example against an installed dimkey.
cmake_minimum_required(VERSION 3.22)
project(keys C)

find_package(dimkey 0.1 REQUIRED)
add_executable(keys keys.c)
target_link_libraries(keys PRIVATE dimkey::dimkey)
