add_subdirectory(wire)
add_subdirectory(intercept)

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(gateway STATIC ${sources})
target_link_libraries(gateway PUBLIC wire intercept network channel daemon tunnel)
paddock_uses(gateway libcares libmnl libseccomp)

add_executable(paddock-gateway main.c)
target_link_libraries(paddock-gateway PRIVATE gateway)
