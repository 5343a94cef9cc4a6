# paddock-guest's own objects, with a few of their calls diverted through rogue.c.
if(NOT TARGET paddock-guest)
  return()
endif()
add_executable(rogue-guest rogue.c lies.c $<TARGET_OBJECTS:paddock-guest>)
set_target_properties(rogue-guest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(rogue-guest paddock-guest)
get_target_property(libraries paddock-guest LINK_LIBRARIES)
get_target_property(options paddock-guest LINK_OPTIONS)
target_include_directories(rogue-guest SYSTEM PRIVATE
  $<TARGET_PROPERTY:channel,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(rogue-guest PRIVATE ${libraries})
target_link_options(rogue-guest PRIVATE ${options}
  LINKER:--wrap=channel_to_node,--wrap=frame_read,--wrap=io_write)

add_custom_command(
  OUTPUT guest.cpio
  COMMAND ${CMAKE_STRIP} --remove-section=.note.gnu.build-id -o init $<TARGET_FILE:rogue-guest>
  COMMAND touch --date=@0 init
  COMMAND echo init | cpio --quiet -o -H newc --reproducible -R 0:0 > guest.cpio
  DEPENDS rogue-guest)
add_custom_target(rogue_archive ALL DEPENDS guest.cpio)
