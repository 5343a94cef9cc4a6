paddock_library(workspace *.c)
target_link_libraries(workspace PUBLIC tree loop)
paddock_uses(workspace libcrypto)
