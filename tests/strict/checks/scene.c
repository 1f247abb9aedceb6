#include "strict/checks/scene.h"

#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_SCENES = 96 };

const weft_backend *backend;

weft_native new_stream(int ordinal)
{
    weft_native stream = {.ordinal = ordinal};
    assert_done(streams->create(ordinal, false, &stream.handle));
    return stream;
}

weft_native new_event(int ordinal)
{
    weft_native event = {.ordinal = ordinal};
    assert_done(events->create(ordinal, true, &event.handle));
    return event;
}

char *new_memory(weft_memory_kind kind, int ordinal)
{
    void *memory = NULL;
    assert_done(memory->allocate(kind, ordinal, BYTES, &memory));
    return memory;
}

void finish(weft_native stream)
{
    for (bool idle = false; !idle; sched_yield())
        assert_done(streams->query(stream, &idle));
}

static void nap(void *argument)
{
    (void)argument;
    usleep(500000);
}

void stall(weft_native stream)
{
    assert_done(streams->call(stream, nap, NULL, 0));
}

typedef struct stretch {
    const void *address;
    uint64_t bytes;
} stretch;

static void read_stretch(void *argument)
{
    const stretch *read = argument;
    const volatile char *bytes = strict_reach(read->address, read->bytes);
    (void)bytes[read->bytes - 1];
}

void touch(int ordinal, const void *address, uint64_t bytes)
{
    weft_native stream = new_stream(ordinal);
    strict_select(ordinal);
    assert_int_equal(
        strict_launch(stream.handle, read_stretch, &(stretch){address, bytes}, sizeof(stretch)), 0);
    finish(stream);
}

/* A scene that returns leaves without the search for leaks, so it need not clean up. */
static void play_as_child(const scene *played, int error_output)
{
    dup2(error_output, STDERR_FILENO);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    signal(SIGSEGV, SIG_DFL);
    setenv("CMOCKA_TEST_ABORT", "1", 1);
    static char settings[256];
    snprintf(settings, sizeof settings, "%s", played->setting ? played->setting : "");
    for (char *setting = strtok(settings, " "); setting; setting = strtok(NULL, " "))
        putenv(setting);
    backend = weft_backend_entry();
    played->play();
    _exit(EXIT_SUCCESS);
}

static void play(void **state)
{
    const scene *played = *state;
    FILE *errors = tmpfile();
    assert_non_null(errors);
    fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        play_as_child(played, fileno(errors));
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    char text[4096] = "";
    assert_true(pread(fileno(errors), text, sizeof text - 1, 0) >= 0);
    fclose(errors);
    bool has_complained =
        played->complaint && strstr(text, "strict: ") && strstr(text, played->complaint);
    if (played->complaint ? status == 0 || !has_complained : status != 0)
        fail_msg("it ended with status %#x, and said: %s", (unsigned)status, text);
}

int main(void)
{
    static const scene *const LISTS[] = {MEMORY_SCENES, RULE_SCENES, ORDER_SCENES, NULL};
    struct CMUnitTest tests[MAX_SCENES];
    size_t count = 0;
    for (const scene *const *list = LISTS; *list; list++)
        for (const scene *next = *list; next->name; next++) {
            if (count == MAX_SCENES)
                abort();
            tests[count++] = (struct CMUnitTest){
                .name = next->name, .test_func = play, .initial_state = (void *)next};
        }
    return _cmocka_run_group_tests("strict", tests, count, NULL, NULL) != 0;
}
