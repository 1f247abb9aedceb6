/* CUDA's rules on handles and recordings, failures on request, and slots that are left out. */
#include "backend/barrier.h"
#include "backend/tensor.h"
#include "backend/transfer.h"
#include "strict/checks/scene.h"

#include <pthread.h>

static void events_belong_to_one_device(void)
{
    weft_native streams[] = {new_stream(0), new_stream(1)};
    weft_native events[] = {new_event(0), new_event(1)};
    double seconds = 0;
    assert_refused(events->record(events[0], streams[1]),
                   "on device 0, and the stream on device 1");
    assert_done(events->record(events[0], streams[0]));
    assert_done(streams->wait(streams[1], events[0]));
    assert_done(events->record(events[1], streams[1]));
    finish(streams[1]);
    assert_refused(events->elapsed(events[0], events[1], &seconds), "devices 0 and 1");
}

static void do_nothing(void *argument)
{
    (void)argument;
}

static void a_kernel_needs_its_device_current(void)
{
    weft_native stream = new_stream(1);
    int previous = 0;
    assert_int_not_equal(strict_launch(stream.handle, do_nothing, NULL, 0), WEFT_SUCCESS);
    assert_done(devices->select(1, &previous));
    assert_int_equal(previous, STRICT_NO_DEVICE);
    assert_int_equal(strict_launch(stream.handle, do_nothing, NULL, 0), WEFT_SUCCESS);
}

static void each_rank_sees_its_own_gpu_first(void)
{
    weft_device_info info;
    bool possible = true;
    assert_done(devices->describe(0, &info));
    assert_string_equal(info.uuid, "GPU-00000000-0000-0000-0000-000000000007");
    assert_done(devices->enable_peer(0, 1, &possible));
    assert_false(possible);
}

static void a_stream_is_used_on_another_device(void)
{
    finish((weft_native){.handle = new_stream(0).handle, .ordinal = 1});
}

static void a_destroyed_event_is_waited_for(void)
{
    weft_native stream = new_stream(0);
    weft_native event = new_event(0);
    backend->events->destroy(event);
    backend->streams->wait(stream, event);
}

static void a_blas_is_used_on_another_device(void)
{
    void *blas = NULL;
    assert_done(tensor->open_blas(0, &blas));
    backend->tensor->gemm(blas, &(weft_gemm){0}, new_stream(1));
}

static void a_kernel_was_loaded_on_another_device(void)
{
    assert_done(barrier->load(0));
    backend->barrier->junction(new_stream(1));
}

static void a_kernel_polls_cached_memory(void)
{
    weft_native stream = new_stream(0);
    weft_barrier_poll poll = {.counters = (void *)new_memory(WEFT_MEMORY_DEVICE, 0), .count = 1};
    assert_done(barrier->load(0));
    assert_done(barrier->poll(&poll, stream));
    finish(stream);
}

enum { MISTAKES = 6 };

static void make_mistake(int mistake, weft_native stream, weft_native outside, char *pinned)
{
    void *memory = NULL;
    bool done = false;
    if (mistake == 0)
        assert_refused(memory->allocate(WEFT_MEMORY_DEVICE, 0, 8, &memory), "is recording");
    else if (mistake == 1)
        assert_refused(streams->query(stream, &done), "is recording");
    else if (mistake == 2)
        assert_refused(events->query(outside, &done), "is recording");
    else if (mistake == 3)
        assert_refused(streams->wait(stream, outside), "from outside");
    else if (mistake == 4)
        assert_refused(memory->copy(pinned, &done, 1, stream), "pageable");
    else
        assert_refused(transfer->await((weft_counter *)pinned, 0, stream), "can't be recorded");
}

static void a_mistake_spoils_a_recording(void)
{
    weft_native stream = new_stream(0);
    weft_native outside = new_event(0);
    char *pinned = new_memory(WEFT_MEMORY_PINNED, 0);
    void *recording = NULL;
    assert_done(events->record(outside, stream));
    for (int mistake = 0; mistake < MISTAKES; mistake++) {
        assert_done(recordings->begin(stream));
        make_mistake(mistake, stream, outside, pinned);
        assert_refused(recordings->end(stream, &recording), "spoiled");
    }
    assert_done(recordings->begin(stream));
    assert_refused(streams->call(stream, do_nothing, "copied", 1), "copied argument");
    assert_done(recordings->end(stream, &recording));
}

static void *end_recording(void *stream)
{
    void *recording = NULL;
    backend->recordings->end(*(weft_native *)stream, &recording);
    return recording;
}

static void another_thread_ends_a_recording(void)
{
    weft_native stream = new_stream(0);
    pthread_t thread;
    assert_done(recordings->begin(stream));
    pthread_create(&thread, NULL, end_recording, &stream);
    pthread_join(thread, NULL);
}

/* The polls of the wait are the third call, however many they are. */
static void the_fourth_call_fails(void)
{
    weft_native stream = new_stream(0);
    void *event = NULL;
    stall(stream);
    finish(stream);
    assert_refused(events->create(0, false, &event), "creating an event: " STRICT_PLANTED);
    assert_done(events->create(0, false, &event));
    assert_string_equal(strict_fail_call(2), "creating an event");
    finish(stream);
    assert_null(strict_fail_call(0));
}

static void only_the_named_slots_are_missing(void)
{
    const char *named = getenv("WEFT_STRICT_WITHOUT");
    const struct {
        const char *name;
        bool is_there;
    } slots[] = {{"pin", backend->memory->pin != NULL},
                 {"recordings", backend->recordings != NULL},
                 {"sharing", backend->sharing != NULL},
                 {"coherent", !backend->sharing || backend->sharing->allocate_coherent},
                 {"junction", backend->barrier->junction != NULL},
                 {"transfer-kernel", backend->transfer->launch != NULL},
                 {"await", backend->transfer->await != NULL},
                 {"blas-state", backend->tensor->open_blas != NULL},
                 {"gemm", backend->tensor->gemm != NULL}};
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++)
        assert_int_equal(slots[i].is_there, !named || !strstr(named, slots[i].name));
}

static void whole_sets_of_kernels_are_missing(void)
{
    assert_true(!backend->barrier && !backend->transfer);
}

const scene RULE_SCENES[] = {
    SCENE(events_belong_to_one_device, NULL, NULL),
    SCENE(a_kernel_needs_its_device_current, NULL, NULL),
    SCENE(each_rank_sees_its_own_gpu_first,
          "WEFT_STRICT_ROTATE=1 WEFT_STRICT_PEERS=partial PMI_RANK=7", NULL),
    SCENE(a_stream_is_used_on_another_device, NULL,
          "stream of device 0 is used as one of device 1"),
    SCENE(a_destroyed_event_is_waited_for, NULL, "not a live event"),
    SCENE(a_blas_is_used_on_another_device, NULL, "BLAS handle of device 0"),
    SCENE(a_kernel_was_loaded_on_another_device, NULL, "not loaded on device 1"),
    SCENE(a_kernel_polls_cached_memory, NULL, "not coherent"),
    SCENE(a_mistake_spoils_a_recording, NULL, NULL),
    SCENE(another_thread_ends_a_recording, NULL, "another thread"),
    SCENE(the_fourth_call_fails, "WEFT_STRICT_FAIL=4", NULL),
    SCENE(only_the_named_slots_are_missing, NULL, NULL),
    SCENE(only_the_named_slots_are_missing,
          "WEFT_STRICT_WITHOUT=pin,coherent,junction,transfer-kernel", NULL),
    SCENE(only_the_named_slots_are_missing,
          "WEFT_STRICT_WITHOUT=recordings,sharing,transfer-kernel,await,blas-state,gemm", NULL),
    SCENE(only_the_named_slots_are_missing, "WEFT_STRICT_WITHOUT=halo", "unknown word 'halo'"),
    SCENE(whole_sets_of_kernels_are_missing, "WEFT_STRICT_WITHOUT=barrier,transfer", NULL),
    {NULL, NULL, NULL, NULL},
};
