# The page's style sheet, as the bytes of a C array.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS style.css)
file(READ style.css style HEX)
string(REGEX REPLACE "(..)" "0x\\1," style "${style}")
file(CONFIGURE OUTPUT style.inc CONTENT "${style}\n")

target_sources(weft-tool PRIVATE
  bars.c compare_job.c comparison.c comparison_print.c curves.c document.c figures.c hardware.c
  heat_map.c html.c page.c plot.c report_job.c source.c)
set_source_files_properties(page.c TARGET_DIRECTORY weft-tool PROPERTIES
  INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
