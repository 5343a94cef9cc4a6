add_subdirectory(core)
add_subdirectory(etcd)

file(GLOB sources CONFIGURE_DEPENDS *.c control/*.c)
add_executable(paddock-scheduler ${sources})
target_link_libraries(paddock-scheduler PRIVATE audit core etcd link)
