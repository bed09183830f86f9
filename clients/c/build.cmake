# libdimkey.so. Everything is hidden but what its headers declare.
add_library(dimkey_shared SHARED $<TARGET_OBJECTS:dk_client>)
target_link_libraries(dimkey_shared PRIVATE dk_proto)
# Never unloaded: gRPC's threads and the fork handler outlive every client.
target_link_options(dimkey_shared PRIVATE LINKER:-z,nodelete)
set_target_properties(dimkey_shared PROPERTIES OUTPUT_NAME dimkey EXPORT_NAME dimkey LINKER_LANGUAGE C
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
