paddock_library(content *.c)
target_link_libraries(content PUBLIC pki store)
paddock_uses(content libzstd)
