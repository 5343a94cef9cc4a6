paddock_library(loop *.c)
target_link_libraries(loop PUBLIC base)
paddock_uses(loop libuv)
