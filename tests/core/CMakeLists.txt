target_sources(weft-conformance PRIVATE context.c memory.c native.c stream.c)
weft_add_conformance(core)

weft_add_unit_test(loader loader.c)
target_link_libraries(unit-loader PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(unit-loader PRIVATE FAKES="${CMAKE_CURRENT_BINARY_DIR}/fakes")
foreach(kind GPU CPU DRIVERLESS STALE INCOMPLETE FOREIGN)
  add_library(fake-plugin-${kind} MODULE fake_plugin.c)
  target_compile_definitions(fake-plugin-${kind} PRIVATE KIND=${kind})
  target_include_directories(fake-plugin-${kind} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(fake-plugin-${kind} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${kind}
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/fakes)
  add_dependencies(unit-loader fake-plugin-${kind})
endforeach()
