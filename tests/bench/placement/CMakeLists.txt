add_executable(bench-nodes EXCLUDE_FROM_ALL nodes.c)
target_link_libraries(bench-nodes PRIVATE link)

add_executable(bench-creates EXCLUDE_FROM_ALL creates.c)
target_link_libraries(bench-creates PRIVATE link rpc)

set_target_properties(bench-nodes bench-creates PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(bench_programs DEPENDS bench-nodes bench-creates)
