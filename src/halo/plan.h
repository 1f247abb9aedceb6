/* A halo plan: links, and the kernel launches around them. */
#ifndef WEFT_HALO_PLAN_H
#define WEFT_HALO_PLAN_H

#include "core/fence.h"
#include "core/own_stream.h"
#include "core/teardown.h"
#include "halo/schedule.h"
#include "transport/transport.h"

_Static_assert(WEFT_HALO_MAX_FIELDS <= WEFT_BOX_MAX_FIELDS, "a launch holds every field");
_Static_assert(WEFT_HALO_MAX_AXES <= WEFT_BOX_MAX_LOOPS, "a segment holds every axis");
_Static_assert(WEFT_HALO_MAX_AXES <= WEFT_MAX_AGREED_VALUES, "an agreement holds every axis");

/* What a call with some options runs. Recordings may point to it, so it lives as long as the plan.
 */
typedef struct weft_halo_program {
    struct weft_halo_program *next;
    weft_halo_call_options call; /* settled: see weft_schedule_boxes */
    struct weft_halo_direction *direction;
    /* One for each link. The transport runs the first `unfused_count`. The rest are fused into the
     * launches. */
    weft_operation *operations;
    size_t unfused_count;
    weft_box_launch *launches;
    uint32_t launch_count;
    bool starts_with_pair; /* the first two launches may run at once */
    uint64_t received_bytes;
    void *tables; /* what the launches point to */
} weft_halo_program;

/* The links of the forward or the reverse exchange, each as long as the longest call needs. */
typedef struct weft_halo_direction {
    weft_halo_message *messages;
    weft_link **links; /* one for each message */
    size_t count;
    const weft_halo_program *has_left_sends; /* the one that has, if any: see weft_links_end */
} weft_halo_direction;

/* What the application's buffer at one index must be. `bytes` is 0 if it is not used. */
typedef struct weft_buffer_rule {
    uint64_t bytes, below; /* as a field's `span` and `below` */
    uint32_t alignment;
    const void *checked; /* the last host buffer that passed, to skip the query */
} weft_buffer_rule;

/* What every form of halo asks of its links. */
typedef struct weft_halo_settings {
    weft_memory_kind memory;
    weft_path path;
    bool recordable;
    void *const *registered;
    uint64_t hash; /* of the options that must be the same on every rank */
} weft_halo_settings;

/* One way to describe a halo. */
typedef struct weft_halo_form {
    const char *agreed; /* names what goes into the hash */
    /* Reads the application's struct into `options`, and checks what this rank can by itself. */
    weft_status (*read)(weft_halo *halo, const void *given, void *options,
                        weft_halo_settings *settings);
    /* Collective, once the ranks have agreed on that. A failure may be this rank's alone. */
    weft_status (*discover)(weft_halo *halo, const void *options);
    /* Pure code. A call's messages must be among those of a call for all fields, in their order. */
    weft_status (*schedule)(const weft_halo *halo, const weft_halo_call_options *call,
                            weft_halo_schedule *schedule);
} weft_halo_form;

/* Elements of an index list that go in one segment. */
typedef struct weft_index_run {
    int peer;
    weft_segment_kind kind;
    uint32_t launch;
    size_t first, count;
    bool is_consecutive;
    uint32_t first_index;
} weft_index_run;

struct weft_halo {
    weft_communicator *communicator;
    weft_context *context;
    int device;
    weft_async_error *error;
    weft_link_set *links;
    weft_halo_info info;
    bool on_device;
    /* With host fields, fused links poll for the peer on the host. In a cudaLaunchHostFunc callback
     * that could deadlock, as the runtime may run callbacks one at a time. So the calling thread
     * synchronizes the stream, and then runs the exchange itself. */
    bool runs_in_caller;

    const weft_halo_form *form;
    weft_field_layout *fields; /* none in the lattice form */
    size_t field_count;
    uint64_t all_fields, summed_fields, staggered_fields; /* a bit for each */
    int64_t deepest;                                      /* of the ghost widths */
    weft_domain domain;                                   /* of fields on a grid */
    uint64_t face_bytes[WEFT_HALO_MAX_AXES];              /* of the lattice form */
    struct {
        uint32_t *indices;       /* in the same kind of memory as the fields */
        weft_index_run *runs[2]; /* forward and reverse */
        size_t run_counts[2];
        bool overlap; /* some element is both sent and received */
    } lists;

    weft_halo_direction forward, reverse;
    weft_halo_program *programs; /* the latest first */
    size_t program_count;
    weft_buffer_rule rules[WEFT_BOX_MAX_FIELDS];
    size_t buffer_count;

    weft_own_stream own; /* for a call that brings none, if the device has work to do */
    weft_stream *side;   /* runs the transfers between begin and end */
    weft_event *event;
    weft_fence fence;
    bool has_queued_work; /* the latest exchange may not have finished */
    bool marks_progress;  /* its kernels can't reach the watchdog's page */
    weft_teardown teardown;

    /* The exchange that has begun, if any. */
    const weft_halo_program *pending;
    weft_stream *pending_stream;
    weft_stream *pending_side; /* where its first half runs */
};

/* Whether calls can differ in what they move. Each message then starts with a stamp of its call's
 * options, and every link carries one in every call, so that no difference goes unseen. */
static inline bool weft_halo_has_stamps(const weft_halo *halo)
{
    return halo->field_count > 1 || halo->deepest > 1 || halo->staggered_fields;
}

/* ---- plan.c, for the forms ---- */

/* `options` is room for the form's own struct. */
weft_status weft_halo_create_form(weft_communicator *communicator, const weft_halo_form *form,
                                  const void *given, void *options, weft_halo **halo);

/* Reads the application's fields. `grid` has the plan's widths, or is NULL if there is no grid. */
weft_status weft_halo_read_fields(weft_halo *halo, const weft_halo_field *fields, size_t count,
                                  const weft_halo_options *grid, uint64_t *hash);

/* Lays a field out, once its array's size is known. */
weft_status weft_halo_place_field(weft_halo *halo, size_t index, int axes, weft_order order,
                                  const weft_region *array);

/* ---- program.c ---- */

/* Memory of the fields' kind for the plan's own use, and a blocking copy into it. */
weft_status weft_halo_allocate(const weft_halo *halo, uint64_t bytes, void **memory);
weft_status weft_halo_upload(const weft_halo *halo, void *target, const void *source,
                             uint64_t bytes);

/* The program for a settled call. It is built if the plan has none yet. */
weft_status weft_halo_find_program(weft_halo *halo, const weft_halo_call_options *call,
                                   weft_halo_program **program);
void weft_halo_free_programs(weft_halo *halo);

#endif
