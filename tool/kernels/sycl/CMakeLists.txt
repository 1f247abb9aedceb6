if(sycl IN_LIST WEFT_BACKENDS)
  weft_add_sycl_target(weft-tool-sycl lib/weft/weft-tool-sycl.so
    SOURCES blas.cpp jobs.cpp plugin.cpp LIBRARIES weft LINK ${WEFT_ONEMKL_LINK})
  add_dependencies(weft-tool weft-sycl weft-tool-sycl)
endif()
