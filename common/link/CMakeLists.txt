find_library(NNG nng REQUIRED)
paddock_library(link *.c)
target_link_libraries(link PUBLIC daemon pki ${NNG})
