# Beside a link to the gateway, which it looks for in its own folder as a node does.
add_executable(gateway-stand stand.c)
set_target_properties(gateway-stand PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(gateway-stand PRIVATE guests)
add_dependencies(gateway-stand paddock-gateway)
file(CREATE_LINK ../../bin/paddock-gateway ${CMAKE_CURRENT_BINARY_DIR}/paddock-gateway SYMBOLIC)
