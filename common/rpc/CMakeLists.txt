paddock_library(rpc *.c)
target_link_libraries(rpc PUBLIC http json)
