# The scheduler's core takes only the part that does no I/O.
add_library(audit_chain STATIC chain.c)
target_link_libraries(audit_chain PUBLIC pki)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(REMOVE_ITEM sources chain.c)
add_library(audit STATIC ${sources})
target_link_libraries(audit PUBLIC audit_chain daemon)
