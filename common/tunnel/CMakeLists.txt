paddock_library(tunnel *.c)
target_link_libraries(tunnel PUBLIC loop)
