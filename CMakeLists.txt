cmake_minimum_required(VERSION 4.4)
project(dimkey VERSION 0.1.0 DESCRIPTION "Dense integer ids for natural keys" LANGUAGES C)

include(cmake/Compiler.cmake)
include(cmake/Libraries.cmake)
include(cmake/Layers.cmake)
include(cmake/Proto.cmake)

dk_layer(dk_base base LINKS Threads::Threads PkgConfig::uuid)
target_include_directories(dk_base PUBLIC . base/include ${DK_GENERATED})
target_compile_definitions(dk_base PUBLIC DK_VERSION="${PROJECT_VERSION}")

dk_layer(dk_proto proto LINKS dk_base dk_messages grpc_core)

dk_layer(dk_keystore keystore LINKS dk_base ${LEVELDB} PkgConfig::icu PkgConfig::xxhash
         PkgConfig::jansson PkgConfig::openssl m)
dk_registry(mutations keystore _mutation)
dk_registry(kinds keystore _kind)

dk_layer(dk_service service LINKS dk_keystore dk_proto PkgConfig::microhttpd PkgConfig::rdkafka)
dk_registry(handlers service _handlers)

dk_layer(dk_client clients/c EXCEPT "/examples/" LINKS dk_proto)
target_include_directories(dk_client PUBLIC clients/c/include)

dk_layer(dk_ops ops EXCEPT "/main\\.c$" LINKS dk_service dk_client PkgConfig::popt
         PkgConfig::confuse)
dk_registry(commands ops _command)

# A folder's own build rules lie beside its sources.
file(GLOB_RECURSE rules CONFIGURE_DEPENDS
     service/build.cmake clients/c/build.cmake ops/build.cmake tests/build.cmake)
foreach(file IN LISTS rules)
  include(${file})
endforeach()
