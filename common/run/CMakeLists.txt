paddock_library(run *.c)
target_link_libraries(run PUBLIC base)
