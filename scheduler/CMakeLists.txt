add_subdirectory(core)
add_subdirectory(etcd)

add_executable(paddock-scheduler main.c leader.c)
target_link_libraries(paddock-scheduler PRIVATE core etcd link)
