# inputs/PARSER holds the fuzzer's seeds and what it has found. An ordinary build replays them.
option(WEFT_FUZZ "Link weft-fuzz with libFuzzer, and build the command with sanitizers (Clang)" OFF)

add_executable(weft-fuzz arguments.c entry.c equations.c files.c
  "$<FILTER:$<TARGET_OBJECTS:weft-tool>,EXCLUDE,/main\\.c>")
target_link_libraries(weft-fuzz PRIVATE $<TARGET_PROPERTY:weft-tool,LINK_LIBRARIES>)
add_dependencies(weft-fuzz weft-tool)

if(WEFT_FUZZ)
  set(sanitizers -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  target_compile_options(weft-harness PUBLIC -g ${sanitizers})
  target_link_options(weft-harness PUBLIC ${sanitizers})
  target_link_options(weft-fuzz PRIVATE -fsanitize=fuzzer)
  # The library has no sanitizers, so its one parser is built again.
  target_sources(weft-fuzz PRIVATE ${PROJECT_SOURCE_DIR}/src/contract/equation.c)
  target_include_directories(weft-fuzz PRIVATE ${PROJECT_SOURCE_DIR}/src)
else()
  target_sources(weft-fuzz PRIVATE replay.c)
endif()

foreach(parser sizes grids options equations npy results)
  file(GLOB inputs CONFIGURE_DEPENDS inputs/${parser}/*)
  weft_add_test(fuzz.${parser} LABELS unit ENVIRONMENT WEFT_FUZZ=${parser}
                COMMAND $<TARGET_FILE:weft-fuzz> ${inputs})
endforeach()
