paddock_library(git *.c)
target_link_libraries(git PUBLIC loop)
