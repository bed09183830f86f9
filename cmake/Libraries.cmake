# ops/install-deps installs all of these.
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_library(LEVELDB leveldb REQUIRED)
find_program(PROTOC_C protoc-c REQUIRED)

pkg_check_modules(confuse REQUIRED IMPORTED_TARGET libconfuse)
pkg_check_modules(icu REQUIRED IMPORTED_TARGET icu-uc>=72)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(microhttpd REQUIRED IMPORTED_TARGET libmicrohttpd)
pkg_check_modules(openssl REQUIRED IMPORTED_TARGET libcrypto)
pkg_check_modules(popt REQUIRED IMPORTED_TARGET popt)
pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(rdkafka REQUIRED IMPORTED_TARGET rdkafka)
pkg_check_modules(uuid REQUIRED IMPORTED_TARGET uuid)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

# grpc.pc lists all of Abseil, which the C API does not need and pkg-config takes seconds to walk.
find_library(GRPC grpc REQUIRED)
find_library(GPR gpr REQUIRED)
add_library(grpc_core INTERFACE)
target_link_libraries(grpc_core INTERFACE ${GRPC} ${GPR})
