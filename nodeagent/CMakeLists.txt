# Each folder uses only those before it.
add_subdirectory(content)
paddock_library(guests host/*.c network/*.c storage/*.c guests/*.c vault/*.c snapshots/*.c)
target_link_libraries(guests PUBLIC audit channel content daemon network m)
paddock_uses(guests libvirt libvirt-qemu libnftnl libmnl sqlite3 jansson)

paddock_library(transcript code/transcript.c)
target_link_libraries(transcript PUBLIC json)

file(GLOB sources CONFIGURE_DEPENDS cluster/*.c sandboxes/*.c templates/*.c companions/*.c volumes/*.c
  processes/*.c egress/*.c policy/*.c runs/*.c code/run.c lifecycle/*.c service/*.c main.c)
add_executable(paddock-node ${sources})
target_link_libraries(paddock-node PRIVATE transcript guests policy link network run rpc)
paddock_embed(paddock-node node_reference ../deploy/config/node.conf)

add_subdirectory(gateway)
add_dependencies(paddock-node paddock-gateway)
add_subdirectory(importer)
