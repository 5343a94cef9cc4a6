paddock_library(pki *.c)
target_link_libraries(pki PUBLIC base)
paddock_uses(pki libcrypto)
