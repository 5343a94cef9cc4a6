file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/main\\.c$")
add_library(importer STATIC ${sources})
target_link_libraries(importer PUBLIC guests json templates)
paddock_uses(importer libarchive libcurl)

add_executable(paddock-import main.c)
target_link_libraries(paddock-import PRIVATE importer)
add_dependencies(paddock-node paddock-import)
