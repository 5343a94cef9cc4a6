# Each NAME_fuzz.c is a libFuzzer target, which `run` builds with clang. In any other build it is a
# unit test that replays corpus/NAME.
add_library(fuzz_support STATIC EXCLUDE_FROM_ALL fuzz.c)
target_link_libraries(fuzz_support PUBLIC loop tree)

# fuzz_target(NAME LIBRARY...)
function(fuzz_target corpus)
  set(name ${corpus}_fuzz)
  add_executable(${name} EXCLUDE_FROM_ALL ${name}.c)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE fuzz_support ${ARGN})
  if(CMAKE_C_FLAGS MATCHES fuzzer-no-link)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(${name} PRIVATE replay.c)
    target_link_libraries(${name} PRIVATE test_support)
    add_dependencies(unit_tests ${name})
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${corpus})
  endif()
endfunction()

fuzz_target(answer api)
fuzz_target(bucket store http)
fuzz_target(channel channel)
fuzz_target(cluster link audit store)
fuzz_target(connection wire)
fuzz_target(front api)
fuzz_target(http rpc)
fuzz_target(image importer)
fuzz_target(json json)
fuzz_target(multipart api)
fuzz_target(packet wire)
fuzz_target(policy policy git tools network grant templates rpc)
fuzz_target(query wire)
fuzz_target(reply rpc)
fuzz_target(request intercept)
fuzz_target(snapshot guests)
fuzz_target(spool audit store)
fuzz_target(transcript transcript)
fuzz_target(workspace workspace)

# The CLI is no library, and the C tests build none of it but these, which read a project.
set(project_files base/pairs.c base/print.c base/stdio.c base/text_file.c base/values.c
  options/fields.c projects/caches.c projects/project.c services/kinds.c services/service.c
  tools/choice.c)
list(TRANSFORM project_files PREPEND ${CMAKE_SOURCE_DIR}/api/cli/)
target_sources(policy_fuzz PRIVATE ${project_files})
# Or cmocka would call the CLI's print_message for its own.
set_target_properties(policy_fuzz PROPERTIES C_VISIBILITY_PRESET hidden)
