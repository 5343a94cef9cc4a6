paddock_library(channel *.c)
target_link_libraries(channel PUBLIC loop)
