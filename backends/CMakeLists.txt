target_sources(weft PRIVATE
  cpu/backend.c cpu/event.c cpu/halo.c cpu/memory.c cpu/recording.c cpu/stream.c cpu/transfer.c)
add_subdirectory(cpu/barrier)
add_subdirectory(cpu/tensor)
add_subdirectory(sycl)

if(WEFT_HAVE_CUDA)
  weft_add_plugin(weft-cuda gpu/backend.cpp gpu/halo.cu gpu/memory.cpp gpu/stream.cpp
                  gpu/transfer.cu gpu/cuda/driver.cpp)
  target_include_directories(weft-cuda PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(weft-cuda PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  weft_use_version_map(weft-cuda ${CMAKE_CURRENT_SOURCE_DIR}/plugin.map)
  add_dependencies(weft weft-cuda)
  add_subdirectory(gpu/barrier)
  add_subdirectory(gpu/tensor)
endif()
