paddock_library(tree *.c)
target_link_libraries(tree PUBLIC base)
