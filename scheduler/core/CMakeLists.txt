paddock_library(core *.c */*.c)
target_link_libraries(core PUBLIC base pki m)
