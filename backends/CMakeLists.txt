target_sources(weft PRIVATE
  cpu/backend.c cpu/event.c cpu/halo.c cpu/memory.c cpu/recording.c cpu/stream.c cpu/transfer.c)
add_subdirectory(cpu/barrier)
add_subdirectory(cpu/tensor)
add_subdirectory(sycl)
add_subdirectory(gpu)
