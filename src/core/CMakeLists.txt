target_sources(weft PRIVATE
  alarm.c context.c error.c follow.c loader.c memory.c recording.c segment.c stream.c wait.c)
