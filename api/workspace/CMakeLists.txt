paddock_library(workspace *.c twins/*.c)
target_link_libraries(workspace PUBLIC calls git tree)
paddock_uses(workspace libcrypto)
