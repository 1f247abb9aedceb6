/* Faults that a sound machine with one GPU can't show. Unlike the rest of the suite this reaches
 * into the context, and gives it a changed copy of its back end. */
#include "backend/tensor.h"
#include "contract/fixture.h"
#include "core/context.h"

#include <stdatomic.h>
#include <unistd.h>

static const weft_backend *real;
static int copies_asked;
static atomic_bool has_copied;

static void copy_slowly(void *unused)
{
    (void)unused;
    usleep(100000);
    atomic_store(&has_copied, true);
}

static weft_status copy_once(const weft_rows *rows, weft_native stream)
{
    (void)rows;
    return copies_asked++ ? WEFT_ERROR_BACKEND : real->streams->call(stream, copy_slowly, NULL, 0);
}

/* A's copy is under way on a stream of the plan's when B's fails. */
static void what_a_failed_run_enqueued_can_be_waited_for(void **state)
{
    (void)state;
    product with = {1, 8, 8, 8, {{.on_host = true}, {.on_host = true}}, .alpha = 1};
    product_open(&with);
    real = with.context->backend;
    weft_backend backend = *real;
    struct weft_backend_tensor kernels = *real->tensor;
    kernels.copy_rows = copy_once;
    backend.tensor = &kernels;
    with.context->backend = &backend;
    weft_status status = product_enqueue(&with);
    with.context->backend = real;
    assert_int_equal(status, WEFT_ERROR_BACKEND);
    assert_int_equal(weft_stream_synchronize(with.streams[0]), WEFT_ERROR_BACKEND);
    assert_true(atomic_load(&has_copied));
    product_close(&with);
}

static weft_pointer_info pretence;

static weft_status give_pretence(const void *pointer, weft_pointer_info *info)
{
    (void)pointer;
    *info = pretence;
    return WEFT_SUCCESS;
}

/* Makes the device a GPU, to which every pointer looks as `info` says. */
static void pretend(weft_context *context, weft_pointer_info info)
{
    static weft_backend backend;
    static weft_backend_memory memory;
    pretence = info;
    backend = *context->backend;
    memory = *backend.memory;
    memory.query = give_pretence;
    backend.memory = &memory;
    context->backend = &backend;
    context->devices[0].is_gpu = true;
}

static void memory_of_another_gpu_is_refused(void **state)
{
    (void)state;
    product with = {1, 8, 8, 8, .alpha = 1};
    product_open(&with);
    pretend(with.context, (weft_pointer_info){.kind = WEFT_MEMORY_DEVICE,
                                              .ordinal = with.context->devices[0].ordinal + 1});
    assert_fails(product_enqueue(&with), WEFT_ERROR_INVALID, "a[0] is on another GPU");
    product_close(&with);
}

/* A's ragged blocks have rows too short for a copy engine. */
static void pool_memory_is_refused_if_a_peer_would_read_it(void **state)
{
    (void)state;
    for (int through_host = 0; through_host < 2; through_host++) {
        product with = {2, 8, 8, 8, {{3, 2, false}}, .alpha = 1};
        with.options.copies = through_host ? WEFT_COPY_THROUGH_HOST : WEFT_COPY_AUTO;
        product_open(&with);
        const weft_device_info *devices = with.context->devices;
        bool are_peers = false;
        assert_ok(weft_context_enable_peer_access(with.context, 0, 1, &are_peers));
        bool is_read = !through_host && are_peers && devices[0].ordinal != devices[1].ordinal;
        /* As managed memory, it suits owners on either device. */
        pretend(with.context,
                (weft_pointer_info){.kind = WEFT_MEMORY_DEVICE, .managed = true, .confined = true});
        assert_fails(product_enqueue(&with), is_read ? WEFT_ERROR_INVALID : WEFT_SUCCESS,
                     "a[0] is from a pool");
        product_close(&with);
    }
}

static void pageable_memory_is_waited_for_and_not_recorded(void **state)
{
    (void)state;
    test_require(TEST_RECORDINGS);
    const matrix_cut host = {.on_host = true};
    product with = {2, 8, 8, 8, {host, host, host}, .alpha = 1};
    product_open(&with);
    pretend(with.context, (weft_pointer_info){.kind = WEFT_MEMORY_HOST});
    atomic_store(&has_copied, false);
    assert_ok(weft_stream_call(with.streams[1], copy_slowly, NULL, 0));
    assert_ok(product_enqueue(&with));
    assert_true(atomic_load(&has_copied));
    weft_recording *recording = NULL;
    assert_ok(weft_recording_begin(with.streams[0]));
    assert_fails(product_enqueue(&with), WEFT_ERROR_UNSUPPORTED, "pageable");
    assert_ok(weft_recording_end(with.streams[0], &recording));
    weft_recording_destroy(recording);
    product_close(&with);
}

CONFORMANCE_GROUP("contract", GROUP_LOCAL,
                  cmocka_unit_test(what_a_failed_run_enqueued_can_be_waited_for),
                  cmocka_unit_test(memory_of_another_gpu_is_refused),
                  cmocka_unit_test(pool_memory_is_refused_if_a_peer_would_read_it),
                  cmocka_unit_test(pageable_memory_is_waited_for_and_not_recorded))
