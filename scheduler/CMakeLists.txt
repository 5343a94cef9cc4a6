add_subdirectory(core)
add_subdirectory(etcd)
add_subdirectory(auditor)

file(GLOB sources CONFIGURE_DEPENDS *.c control/*.c)
add_executable(paddock-scheduler ${sources})
target_link_libraries(paddock-scheduler PRIVATE auditor core etcd link)
