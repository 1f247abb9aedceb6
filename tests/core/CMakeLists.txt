target_sources(weft-conformance PRIVATE context.c memory.c native.c stream.c)
weft_add_conformance(core)

# A plugin from another release, in a directory of its own.
add_library(stale-plugin MODULE stale_plugin.c)
target_include_directories(stale-plugin PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
set_target_properties(stale-plugin PROPERTIES
  PREFIX "" OUTPUT_NAME weft-hip LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stale)
weft_add_unit_test(loader loader.c)
target_compile_definitions(unit-loader PRIVATE STALE_DIRECTORY="$<TARGET_FILE_DIR:stale-plugin>")
add_dependencies(unit-loader stale-plugin)
