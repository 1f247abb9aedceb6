cmake_minimum_required(VERSION 3.22)
project(outside_c LANGUAGES C)

find_package(weft 0.1 REQUIRED)
add_executable(copy copy.c)
target_link_libraries(copy PRIVATE weft::weft)
