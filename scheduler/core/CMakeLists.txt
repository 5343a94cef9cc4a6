paddock_library(core *.c */*.c)
target_link_libraries(core PUBLIC templates base grant pki policy m)
