# Builds one set of GPU sources for each flavour in WEFT_GPU_FLAVOURS: cuda, hip, both or neither.
include_guard()
set(WEFT_GPU_FLAVOURS)

# weft_add_gpu_plugins(STEM SOURCES...) makes the plugin STEM-FLAVOUR for each flavour.
function(weft_add_gpu_plugins stem)
  foreach(flavour IN LISTS WEFT_GPU_FLAVOURS)
    weft_add_plugin(${stem}-${flavour})
    target_link_libraries(${stem}-${flavour} PRIVATE weft-${flavour}-runtime ${CMAKE_DL_LIBS})
    target_include_directories(${stem}-${flavour} PRIVATE
      ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/backends ${PROJECT_SOURCE_DIR}/include)
  endforeach()
  weft_gpu_sources(${stem} ${ARGN})
endfunction()

# weft_gpu_sources(STEM SOURCES...) adds sources to those plugins, from any folder.
function(weft_gpu_sources stem)
  if(WEFT_HAVE_CUDA)
    target_sources(${stem}-cuda PRIVATE ${ARGN})
  endif()
  if(WEFT_HAVE_HIP)
    weft_hip_sources(${stem}-hip ${ARGN})
  endif()
endfunction()
