paddock_library(http *.c)
target_link_libraries(http PUBLIC loop pki)
paddock_uses(http libnghttp2 libssl)

# Only the server's files use llhttp, so a client loses it at link time.
pkg_check_modules(llhttp QUIET IMPORTED_TARGET libllhttp)
if(llhttp_FOUND)
  target_link_libraries(http PUBLIC PkgConfig::llhttp)
else()
  # Debian 12 ships it as source, in node-llhttp. Unless strict, it takes a bare CR in a header.
  find_path(LLHTTP_SOURCES llhttp.c PATHS /usr/share/llhttp REQUIRED)
  find_path(LLHTTP_HEADERS llhttp.h PATHS /usr/share/include/llhttp REQUIRED)
  paddock_library(llhttp_sources ${LLHTTP_SOURCES}/*.c)
  target_include_directories(llhttp_sources SYSTEM PUBLIC ${LLHTTP_HEADERS})
  target_compile_definitions(llhttp_sources PUBLIC LLHTTP_STRICT_MODE=1)
  target_compile_options(llhttp_sources PRIVATE -w)
  target_link_libraries(http PUBLIC llhttp_sources)
endif()
