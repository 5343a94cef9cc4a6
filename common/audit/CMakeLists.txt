paddock_library(audit *.c)
target_link_libraries(audit PUBLIC daemon)
paddock_uses(audit libcrypto)
