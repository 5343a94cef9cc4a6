add_executable(bench-save EXCLUDE_FROM_ALL save.c)
target_link_libraries(bench-save PRIVATE guests)
set_target_properties(bench-save PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(bench_programs bench-save)
