# All that reads guests' bytes. It does no I/O, so that it can be fuzzed.
paddock_library(wire *.c)
target_link_libraries(wire PUBLIC http)
paddock_uses(wire ldns)
