paddock_library(calls *.c)
target_link_libraries(calls PUBLIC loop)
