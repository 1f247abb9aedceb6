/* A user's program that needs no MPI: sends a number to a device and back. */
#include <stdio.h>
#include <weft/core.h>

int main(void)
{
    const int sent = 42;
    int received = 0;
    weft_context *context = NULL;
    weft_stream *stream = NULL;
    void *memory = NULL;
    bool failed = weft_context_create(NULL, &context) || weft_stream_create(context, 0, &stream) ||
                  weft_memory_allocate(context, WEFT_MEMORY_DEVICE, 0, sizeof sent, &memory) ||
                  weft_memory_copy(memory, &sent, sizeof sent, stream) ||
                  weft_memory_copy(&received, memory, sizeof sent, stream) ||
                  weft_stream_synchronize(stream);
    if (failed)
        fprintf(stderr, "%s\n", weft_error_message());
    else
        printf("received %d\n", received);
    weft_stream_destroy(stream);
    weft_context_destroy(context);
    return failed;
}
