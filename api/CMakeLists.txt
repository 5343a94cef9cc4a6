add_subdirectory(workspace)
add_subdirectory(cli)
add_subdirectory(server)
