paddock_library(policy *.c)
target_link_libraries(policy PUBLIC yml network loop)
paddock_uses(policy libpcre2-8 jansson)
