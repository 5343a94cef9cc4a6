cmake_minimum_required(VERSION 3.25)
project(paddock VERSION 0.4.0 LANGUAGES C)

option(PADDOCK_SANITIZE "Build with ASan and UBSan" OFF)
option(PADDOCK_CLI_ONLY "Build only the CLI, which needs none of the servers' libraries" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
# Without NDEBUG: assertions stay on.
set(CMAKE_C_FLAGS_RELWITHDEBINFO "-O2 -g -D_FORTIFY_SOURCE=2")
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

include_directories(${CMAKE_SOURCE_DIR})
add_compile_definitions(_GNU_SOURCE PADDOCK_VERSION="${PROJECT_VERSION}")
add_compile_options(
  -Wall -Wextra -Werror -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla
  -Wno-unused-parameter -Wno-missing-field-initializers
  -fstack-protector-strong -fstack-clash-protection -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections,--as-needed,-z,relro,-z,now)
if(PADDOCK_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_options(${sanitizers} -O1 -g1)
  add_link_options(${sanitizers})
endif()

find_package(PkgConfig REQUIRED)

# paddock_uses(TARGET PKG...) builds TARGET against pkg-config packages.
function(paddock_uses target)
  pkg_check_modules(${target}_deps REQUIRED QUIET ${ARGN})
  target_include_directories(${target} SYSTEM PUBLIC ${${target}_deps_INCLUDE_DIRS})
  target_link_libraries(${target} PUBLIC ${${target}_deps_LIBRARIES})
endfunction()

# paddock_library(TARGET GLOB...) makes a static library of the sources that match.
function(paddock_library target)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_library(${target} STATIC ${sources})
endfunction()

# paddock_embed(TARGET NAME FILE) defines `const char NAME[]` as the file and a NUL after it, and
# `const size_t NAME_size` as the file's size.
function(paddock_embed target name file)
  cmake_path(ABSOLUTE_PATH file)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/embedded/${name}.c)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT [[
__asm__(".section .rodata.@name@, \"a\"\n.global @name@, @name@_size\n"
        "@name@: .incbin \"@file@\"\n1: .byte 0\n.balign 8\n@name@_size: .quad 1b - @name@\n.text");
]])
  set_property(SOURCE ${source} TARGET_DIRECTORY ${target} PROPERTY OBJECT_DEPENDS ${file})
  target_sources(${target} PRIVATE ${source})
endfunction()

enable_testing()
add_subdirectory(proto)
add_subdirectory(common)
add_subdirectory(api)
if(NOT PADDOCK_SANITIZE)
  add_subdirectory(deploy)
endif()
if(PADDOCK_CLI_ONLY)
  return()
endif()
add_subdirectory(scheduler)
add_subdirectory(images)
add_subdirectory(nodeagent)
add_subdirectory(tests/unit)
add_subdirectory(tests/fuzz)
add_subdirectory(tests/rogue)
add_subdirectory(tests/stand)
add_subdirectory(tests/bench/placement)
add_subdirectory(tests/bench/policy)
add_subdirectory(tests/bench/snapshot)
