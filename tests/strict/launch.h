#ifndef WEFT_TESTS_STRICT_LAUNCH_H
#define WEFT_TESTS_STRICT_LAUNCH_H

#include "strict/control.h"

/* As strict_launch, with the stream's device current for the moment. */
static inline weft_status launch_on_its_device(weft_stream *stream, void (*kernel)(void *),
                                               const void *argument, size_t bytes)
{
    weft_device_info info = WEFT_INIT(weft_device_info);
    weft_status status = weft_context_get_device_info(weft_stream_context(stream),
                                                      weft_stream_device(stream), &info);
    if (status != WEFT_SUCCESS)
        return status;
    int previous = strict_select(info.ordinal);
    status = strict_launch(weft_stream_native(stream), kernel, argument, bytes);
    strict_select(previous);
    return status;
}

#endif
