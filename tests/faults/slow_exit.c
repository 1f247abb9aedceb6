/* To preload: exit flushes this stream after every library's destructor, which leaves a thread that
 * is still inside one of them the time to crash. */
#include <stdio.h>
#include <unistd.h>

static ssize_t write_slowly(void *cookie, const char *data, size_t bytes)
{
    (void)cookie;
    (void)data;
    usleep(500000);
    return (ssize_t)bytes;
}

__attribute__((constructor)) static void open_stream(void)
{
    FILE *stream = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_slowly});
    if (stream)
        fputc('x', stream);
}
