paddock_library(templates *.c)
target_link_libraries(templates PUBLIC base)
