cmake_minimum_required(VERSION 3.22)
project(outside_cpp LANGUAGES CXX)

find_package(weft 0.1 REQUIRED COMPONENTS mpi)
add_executable(ghosts ghosts.cpp)
target_link_libraries(ghosts PRIVATE weft::weft-mpi)
