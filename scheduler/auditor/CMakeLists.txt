paddock_library(auditor *.c)
target_link_libraries(auditor PUBLIC audit core)
