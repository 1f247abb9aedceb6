target_sources(weft PRIVATE
  async_error.c awaited.c context.c copy.c devices.c drain.c fence.c loader.c markers.c memory.c
  peers.c recording.c stream.c synchronize.c teardown.c watchdog.c)
