# The users' programs are built here too, so that a change of the API shows at once. .ci/package
# builds them as outside projects.
add_executable(outside-copy c/copy.c)
target_link_libraries(outside-copy PRIVATE weft)
add_executable(outside-older older.c)
target_link_libraries(outside-older PRIVATE weft-mpi)
if(CMAKE_CXX_COMPILER_LOADED)
  add_executable(outside-ghosts cpp/ghosts.cpp)
  target_link_libraries(outside-ghosts PRIVATE weft-mpi)
endif()
