# Each FOLDER/NAME_test.c is one cmocka program, linked against the library called FOLDER.
add_compile_options(-O1 -g1)
add_library(test_support STATIC support.c)
target_link_libraries(test_support PUBLIC loop)
paddock_uses(test_support cmocka)

file(GLOB tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.c)
add_custom_target(unit_tests)
foreach(source ${tests})
  cmake_path(GET source PARENT_PATH library)
  cmake_path(GET source STEM stem)
  set(name ${library}_${stem})
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  # Sources beside the tests are their shared fixtures.
  file(GLOB fixtures CONFIGURE_DEPENDS ${library}/*.c)
  list(FILTER fixtures EXCLUDE REGEX "_test\\.c$")
  if(fixtures AND NOT TARGET ${library}_fixtures)
    add_library(${library}_fixtures OBJECT EXCLUDE_FROM_ALL ${fixtures})
    target_link_libraries(${library}_fixtures PRIVATE ${library} test_support)
  endif()
  if(fixtures)
    target_link_libraries(${name} PRIVATE ${library}_fixtures)
  endif()
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE ${library} test_support)
  add_dependencies(unit_tests ${name})
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/${library})
  set_tests_properties(${name} PROPERTIES TIMEOUT 400)
endforeach()

# It runs the scheduler itself, and links to it as its peers do.
target_link_libraries(etcd_scheduler_test PRIVATE link)
add_dependencies(etcd_scheduler_test paddock-scheduler)

# Their sandbox is the guest's own file calls, over a channel.
set(guest_files base/account.c files/attributes.c files/followed.c files/mark.c files/notify.c
  files/scan.c files/transfer.c files/user.c)
list(TRANSFORM guest_files PREPEND ${CMAKE_SOURCE_DIR}/images/guest/)
add_library(guest_files OBJECT EXCLUDE_FROM_ALL ${guest_files})
target_link_libraries(guest_files PUBLIC tree channel)
foreach(name ignore lies merge sync)
  target_link_libraries(workspace_${name}_test PRIVATE guest_files)
endforeach()
target_link_libraries(workspace_lies_test PRIVATE json)
