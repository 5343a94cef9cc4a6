paddock_library(core *.c)
target_link_libraries(core PUBLIC base m)
