/* Tests of the strict back end itself. It reads its settings once, and a violation ends the
 * process, so each *scene* plays in a child of its own, on the back end's table. */
#ifndef WEFT_TESTS_STRICT_SCENE_H
#define WEFT_TESTS_STRICT_SCENE_H

#include "backend/backend.h"
#include "conformance/cmocka_all.h"
#include "strict/control.h"

enum { BYTES = 1024 };

typedef struct scene {
    const char *name;
    void (*play)(void);
    const char *setting;   /* "VARIABLE=value ...", or NULL */
    const char *complaint; /* part of the message that must end the process; NULL if none may */
} scene;

#define SCENE(play, setting, complaint)                                                            \
    {                                                                                              \
#play, play, setting, complaint                                                            \
    }

/* Each ends with a NULL name. */
extern const scene MEMORY_SCENES[], RULE_SCENES[], ORDER_SCENES[];

extern const weft_backend *backend;

/* The slot fails, and its cause holds `text`. */
#define assert_refused(call, text)                                                                 \
    do {                                                                                           \
        assert_int_not_equal(backend->call, WEFT_SUCCESS);                                         \
        assert_non_null(strstr(backend->last_error(), text));                                      \
    } while (0)

#define assert_done(call) assert_int_equal(backend->call, WEFT_SUCCESS)

weft_native new_stream(int ordinal);
weft_native new_event(int ordinal);
char *new_memory(weft_memory_kind kind, int ordinal); /* of BYTES */
void finish(weft_native stream);

/* Keeps the stream busy for half a second. */
void stall(weft_native stream);

/* Runs a kernel on a new stream of the device, which reads those bytes. */
void touch(int ordinal, const void *address, uint64_t bytes);

#endif
