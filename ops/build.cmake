add_executable(dimkey ops/command/main.c)
target_link_libraries(dimkey PRIVATE dk_ops)

find_library(XLSXWRITER xlsxwriter REQUIRED)
find_library(MINIZIP minizip REQUIRED)
target_link_libraries(dk_ops PUBLIC ${XLSXWRITER} ${MINIZIP})
