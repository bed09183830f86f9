# dk_embed(SOURCE MACRO FILE): lets SOURCE take in FILE with DK_EMBED(name, MACRO).
function(dk_embed source macro file)
  set_property(SOURCE ${source} APPEND PROPERTY COMPILE_DEFINITIONS ${macro}="${file}")
  set_property(SOURCE ${source} APPEND PROPERTY OBJECT_DEPENDS ${file})
endfunction()

# Reflection describes the real contract, comments included, not the copy that C is made from.
find_program(PROTOC protoc REQUIRED)
list(TRANSFORM DK_PROTO_FILES PREPEND ${PROJECT_SOURCE_DIR}/proto/ OUTPUT_VARIABLE contracts)
add_custom_command(
  OUTPUT ${DK_GENERATED}/descriptors.pb
  COMMAND ${PROTOC} -I ${PROJECT_SOURCE_DIR}/proto --include_source_info
          --descriptor_set_out=${DK_GENERATED}/descriptors.pb ${contracts}
  DEPENDS ${contracts})
dk_embed(service/standard/descriptors.c DK_DESCRIPTORS_FILE ${DK_GENERATED}/descriptors.pb)

dk_embed(service/watch/http.c DK_PAGE_FILE ${CMAKE_CURRENT_LIST_DIR}/watch/page/index.html)
dk_embed(service/watch/http.c DK_SCRIPT_FILE ${CMAKE_CURRENT_LIST_DIR}/watch/page/status.js)
dk_embed(service/watch/http.c DK_STYLE_FILE ${CMAKE_CURRENT_LIST_DIR}/watch/page/status.css)
