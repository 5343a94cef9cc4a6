configure_file(paddock-image ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/paddock-image COPYONLY)
file(GLOB recipes CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} templates/*.recipe)
foreach(recipe ${recipes})
  configure_file(${recipe} ${CMAKE_BINARY_DIR}/share/paddock/${recipe} COPYONLY)
endforeach()

# A sanitizer's runtime cannot be linked statically.
if(NOT PADDOCK_SANITIZE)
  add_subdirectory(guest)
endif()
