# One library a folder, so that each program links only what it uses.
add_subdirectory(base)
add_subdirectory(loop)
add_subdirectory(daemon)
add_subdirectory(pki)
add_subdirectory(json)
add_subdirectory(link)
add_subdirectory(run)
