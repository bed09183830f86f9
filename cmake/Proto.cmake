# The C code of every .proto under proto/, as the library dk_messages.
file(GLOB_RECURSE DK_PROTO_FILES CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/proto
     proto/*.proto)
set(copies_folder ${PROJECT_BINARY_DIR}/proto)

foreach(file IN LISTS DK_PROTO_FILES)
  # protobuf-c cuts a string at its first NUL, which would merge keys. Bytes look the same on
  # the wire, so C is generated from a copy in which a value's text is bytes.
  file(READ proto/${file} contract)
  string(REPLACE "string text = " "bytes text = " contract "${contract}")
  file(CONFIGURE OUTPUT ${copies_folder}/${file} CONTENT "${contract}" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS proto/${file})

  string(REPLACE ".proto" ".pb-c" stem ${DK_GENERATED}/${file})
  add_custom_command(
    OUTPUT ${stem}.c ${stem}.h
    COMMAND ${PROTOC_C} -I ${copies_folder} --c_out=${DK_GENERATED} ${file}
    DEPENDS ${copies_folder}/${file})
  list(APPEND message_sources ${stem}.c)
endforeach()

file(MAKE_DIRECTORY ${DK_GENERATED})
add_library(dk_messages STATIC ${message_sources})
target_include_directories(dk_messages PUBLIC ${DK_GENERATED})
target_link_libraries(dk_messages PUBLIC PkgConfig::protobuf_c)
