paddock_library(tools *.c)
target_link_libraries(tools PUBLIC policy)
paddock_embed(tools shipped_tool_rules shipped.yaml)
