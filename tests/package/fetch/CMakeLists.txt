cmake_minimum_required(VERSION 3.22)
project(outside_fetch LANGUAGES C CXX)

include(FetchContent)
FetchContent_Declare(weft GIT_REPOSITORY ${WEFT_URL} GIT_TAG ${WEFT_TAG})
FetchContent_MakeAvailable(weft)

add_executable(ghosts ../cpp/ghosts.cpp)
target_link_libraries(ghosts PRIVATE weft::weft-mpi)
