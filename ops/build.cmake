add_executable(dimkey ops/command/main.c)
target_link_libraries(dimkey PRIVATE dk_ops)
