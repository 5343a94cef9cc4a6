paddock_library(intercept *.c)
target_link_libraries(intercept PUBLIC grant http)
