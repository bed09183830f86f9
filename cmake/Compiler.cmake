set(DK_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
option(DK_TESTS "Build the tests and the benchmark, and take warnings as errors" OFF)

# Clang builds the libFuzzer targets.
set(least_GNU 16)
set(least_Clang 22)
if(NOT CMAKE_C_COMPILER_VERSION VERSION_GREATER_EQUAL "${least_${CMAKE_C_COMPILER_ID}}"
   OR NOT DEFINED least_${CMAKE_C_COMPILER_ID})
  message(FATAL_ERROR "dimkey is written in C23 and needs GCC 16 or later, but ${CMAKE_C_COMPILER} "
                      "is ${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}. Set CC to a newer "
                      "compiler and run cmake --fresh; docs/install.md says where to get one.")
endif()

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
# Without LTO, which gains nothing measurable: what is hot is inline in headers already.
set(CMAKE_C_FLAGS_RELEASE "-O3 -g1")
set(CMAKE_C_STANDARD 23)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wvla -Wmissing-prototypes
                    -Wno-missing-field-initializers -Wno-missing-braces -fstack-protector-strong
                    -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # Messages are cut to fit on purpose.
  add_compile_options(-Wno-format-truncation)
endif()
add_link_options(-Wl,--as-needed)
if(DK_TESTS)
  add_compile_options(-Werror)
endif()
if(DK_SANITIZE)
  set(CMAKE_C_FLAGS_RELEASE "-O1 -g1")
  add_compile_options(-fsanitize=${DK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${DK_SANITIZE})
endif()
