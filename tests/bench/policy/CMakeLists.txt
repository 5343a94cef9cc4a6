add_executable(bench-decide EXCLUDE_FROM_ALL decide.c)
target_link_libraries(bench-decide PRIVATE policy)
set_target_properties(bench-decide PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(bench_programs bench-decide)
