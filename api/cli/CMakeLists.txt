file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(paddock ${sources})
target_link_libraries(paddock PRIVATE harness workspace tools policy yml templates tunnel rpc json pki network grant run)
paddock_embed(paddock completion_script ../../deploy/completion.bash)
paddock_embed(paddock fetch_script tasks/fetch.sh)
paddock_embed(paddock api_reference ../../deploy/config/api.conf)
paddock_embed(paddock scheduler_reference ../../deploy/config/scheduler.conf)

# Loading shared libraries would take longer than all else that the CLI does for a command. The
# linker looks first in a folder that offers only their static archives.
if(NOT PADDOCK_SANITIZE)
  set(archives ${CMAKE_CURRENT_BINARY_DIR}/archives)
  file(MAKE_DIRECTORY ${archives})
  foreach(name glib-2.0 pcre2-8 uv protobuf-c jansson yaml nghttp2 ssl crypto)
    find_library(${name}_archive NAMES lib${name}.a lib${name}_a.a REQUIRED)
    file(CREATE_LINK ${${name}_archive} ${archives}/lib${name}.a SYMBOLIC)
    set_property(TARGET paddock APPEND PROPERTY LINK_DEPENDS ${${name}_archive})
  endforeach()
  target_link_options(paddock PRIVATE -L${archives} LINKER:-z,pack-relative-relocs)
  # What the archives themselves need goes last.
  pkg_check_modules(archives REQUIRED QUIET glib-2.0 libssl)
  list(TRANSFORM archives_STATIC_LIBRARIES PREPEND " -l" OUTPUT_VARIABLE needed)
  string(APPEND CMAKE_C_STANDARD_LIBRARIES ${needed})
endif()
