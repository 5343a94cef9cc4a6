paddock_library(grant *.c)
target_link_libraries(grant PUBLIC base)
