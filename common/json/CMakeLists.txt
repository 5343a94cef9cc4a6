paddock_library(json *.c)
target_link_libraries(json PUBLIC base m)
paddock_uses(json jansson)
