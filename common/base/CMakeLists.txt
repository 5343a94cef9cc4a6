paddock_library(base *.c)
target_link_libraries(base PUBLIC proto)
