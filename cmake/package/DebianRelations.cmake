# Run by CPack on the staged files. Its own search for shared libraries would make the package depend
# on the runtime of every GPU plugin, but weft runs without those, so they are only suggested.

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

set(staged ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX})
set(libraries ${staged}/${CPACK_WEFT_LIBDIR})
file(GLOB core ${staged}/${CPACK_WEFT_BINDIR}/weft ${libraries}/libweft*.so)
file(GLOB plugins ${libraries}/weft/weft-*.so)

# dpkg-shlibdeps works only in a source package, and knows a binary one by its DEBIAN folder.
file(WRITE ${CPACK_TOPLEVEL_DIRECTORY}/debian/control "")
file(MAKE_DIRECTORY ${CPACK_TEMPORARY_DIRECTORY}/DEBIAN)
execute_process(
  COMMAND dpkg-shlibdeps -O --ignore-missing-info --warnings=0 ${core} -dSuggests ${plugins}
  WORKING_DIRECTORY ${CPACK_TOPLEVEL_DIRECTORY} OUTPUT_VARIABLE found COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${CPACK_TEMPORARY_DIRECTORY}/DEBIAN)

foreach(field Depends Suggests)
  string(TOUPPER CPACK_DEBIAN_PACKAGE_${field} variable)
  if(found MATCHES "shlibs:${field}=([^\n]+)")
    string(JOIN ", " ${variable} ${${variable}} ${CMAKE_MATCH_1})
  endif()
endforeach()
