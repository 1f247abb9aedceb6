target_sources(weft PRIVATE
  async_error.c context.c copy.c devices.c drain.c fence.c loader.c markers.c memory.c
  own_stream.c peers.c recording.c stream.c synchronize.c teardown.c watchdog.c)
