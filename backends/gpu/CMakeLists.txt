weft_add_gpu_plugins(weft
  backend.cpp barrier/barrier.cu exact.cu graph.cu guard.cu halo.cu launch_cache.cu memory.cpp
  reduce.cu sharing.cpp stream.cpp transfer.cu)
foreach(flavour IN LISTS WEFT_GPU_FLAVOURS)
  if(flavour STREQUAL "hip" AND WEFT_HIP_PLATFORM STREQUAL "amd")
    weft_hip_sources(weft-hip amd/driver.cpp amd/events.cpp amd/values.cu)
  else()
    target_sources(weft-${flavour} PRIVATE nvidia/copy.cpp nvidia/driver.cpp)
  endif()
  target_include_directories(weft-${flavour} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  weft_use_version_map(weft-${flavour} ${PROJECT_SOURCE_DIR}/backends/plugin.map)
  add_dependencies(weft weft-${flavour})
endforeach()
add_subdirectory(tensor)
