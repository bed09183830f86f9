set(DK_GENERATED ${PROJECT_BINARY_DIR}/generated)

# A static library of every C file under `folder`, but those that match EXCEPT.
function(dk_layer name folder)
  cmake_parse_arguments(arg "" EXCEPT LINKS ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.c)
  if(arg_EXCEPT)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCEPT})
  endif()
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${arg_LINKS})
endfunction()

# Each file NAME`suffix`.c under `folder` defines dk_NAME`suffix`. This writes `list`.inc, with a
# line DK_ENTRY(dk_NAME`suffix`) for each, so that a new one cannot be left out of its table.
function(dk_registry list folder suffix)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*${suffix}.c)
  list(TRANSFORM files REPLACE "^.*/(.*)\\.c$" "DK_ENTRY(dk_\\1)\n")
  list(SORT files)
  list(JOIN files "" entries)
  file(CONFIGURE OUTPUT ${DK_GENERATED}/${list}.inc CONTENT "${entries}")
endfunction()
