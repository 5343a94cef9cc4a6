paddock_library(etcd *.c)
target_link_libraries(etcd PUBLIC daemon pki)
paddock_uses(etcd libcurl)
