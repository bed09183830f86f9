# Reflection describes the real contract, comments included, not the copy that C is made from.
find_program(PROTOC protoc REQUIRED)
list(TRANSFORM DK_PROTO_FILES PREPEND ${PROJECT_SOURCE_DIR}/proto/ OUTPUT_VARIABLE contracts)
add_custom_command(
  OUTPUT ${DK_GENERATED}/descriptors.pb
  COMMAND ${PROTOC} -I ${PROJECT_SOURCE_DIR}/proto --include_source_info
          --descriptor_set_out=${DK_GENERATED}/descriptors.pb ${contracts}
  DEPENDS ${contracts})
set_source_files_properties(service/standard/descriptors.c PROPERTIES
                            COMPILE_OPTIONS --embed-dir=${DK_GENERATED}
                            OBJECT_DEPENDS ${DK_GENERATED}/descriptors.pb)
