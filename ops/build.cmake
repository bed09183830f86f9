add_executable(dimkey ops/command/main.c)
target_link_libraries(dimkey PRIVATE dk_ops)

find_library(XLSXWRITER xlsxwriter REQUIRED)
target_link_libraries(dk_ops PUBLIC ${XLSXWRITER})

# The server and the client each have a function of this name.
target_compile_definitions(dk_service PRIVATE dk_exchange_finish=dk_server_exchange_finish)
