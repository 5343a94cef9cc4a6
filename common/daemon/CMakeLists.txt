paddock_library(daemon *.c)
# Only daemon_main brings in the monitor, so the CLI loses it at link time.
target_link_libraries(daemon PUBLIC loop http store)
