paddock_library(core *.c */*.c)
target_link_libraries(core PUBLIC audit_chain templates base policy grant pki network m)
