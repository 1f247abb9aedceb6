/* One end of a ring, run by the host. */
#include "host/host.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

/* Far more than a core's cache holds. */
#define STREAMING_BYTES ((uint64_t)16 << 20)

/* A long copy bypasses the cache, which saves reading the target first. The C library does that
 * only past the size of a shared cache, which on a server may be hundreds of megabytes. */
static void copy(char *target, const char *source, uint64_t bytes)
{
    uint64_t done = 0;
#ifdef __SSE2__
    if (bytes >= STREAMING_BYTES) {
        enum { LINE = 64, PAGE = 4096, PAGES = 4 };
        done = -(uintptr_t)target % LINE;
        memcpy(target, source, done);
        /* The hardware prefetches within a page, so several pages at once load faster. */
        for (; done + (uint64_t)PAGES * PAGE <= bytes; done += (uint64_t)PAGES * PAGE)
            for (uint64_t line = done; line < done + PAGE; line += LINE)
                for (uint64_t at = line; at < line + (uint64_t)PAGES * PAGE; at += PAGE)
                    for (uint64_t i = at; i < at + LINE; i += sizeof(__m128i))
                        _mm_stream_si128((void *)(target + i),
                                         _mm_loadu_si128((const void *)(source + i)));
        _mm_sfence();
    }
#endif
    memcpy(target + done, source + done, bytes - done);
}

bool weft_host_step(const weft_port *port, char *buffer, uint64_t chunk)
{
    uint32_t lane = (uint32_t)(chunk % port->ring.lanes);
    uint64_t sequence = chunk / port->ring.lanes;
    uint64_t needed = weft_port_needs(port, sequence);
    if (weft_port_is_zero_copy_receiver(port)) {
        if (weft_counter_load(port->outgoing) < needed)
            weft_counter_store(port->outgoing, needed);
        return weft_counter_load(port->incoming) >= needed;
    }
    /* The last value seen often suffices, and saves fetching the other core's cache line. */
    uint64_t *seen = &port->lanes[lane].scratch[0];
    if (*seen < needed)
        *seen = weft_counter_load(&port->incoming[lane]);
    char *slot = weft_port_slot(port, lane, sequence);
    if (*seen < needed) {
        /* Lets the data's cache miss overlap the counter's. */
        if (!port->sending)
            __builtin_prefetch(slot);
        return false;
    }

    uint64_t index = chunk % port->ring.chunks;
    uint64_t bytes = weft_port_message_bytes(port, lane, sequence);
    uint64_t length = weft_chunk_length(bytes, port->ring.chunk_bytes, index);
    if (length) {
        char *part = buffer + index * port->ring.chunk_bytes;
        copy(port->sending ? slot : part, port->sending ? part : slot, length);
    }
    weft_port_pass_length(port, lane, sequence, bytes);
    weft_counter_store(&port->outgoing[lane], sequence + 1);
    __builtin_prefetch(&port->incoming[lane + 1 < port->ring.lanes ? lane + 1 : 0]);
    return true;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): the exchange writes it. */
void weft_host_expire(uint32_t *error, uint32_t awaited, weft_watchdog_page *watchdog)
{
    uint32_t none = 0;
    __atomic_compare_exchange_n(error, &none, awaited + 1, false, __ATOMIC_RELEASE,
                                __ATOMIC_RELAXED);
    if (watchdog)
        __atomic_store_n(&watchdog->failed, 1, __ATOMIC_SEQ_CST);
}

bool weft_host_is_dead(const weft_port *port)
{
    return __atomic_load_n(port->error, __ATOMIC_ACQUIRE) != 0;
}
