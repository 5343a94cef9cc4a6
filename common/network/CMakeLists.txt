paddock_library(network *.c)
target_link_libraries(network PUBLIC base)
