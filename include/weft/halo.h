/* Halo exchange on a Cartesian grid of ranks. Link with libweft-mpi. */
#ifndef WEFT_HALO_H
#define WEFT_HALO_H

#include <weft/communicator.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_HALO_MAX_AXES 6
#define WEFT_HALO_MAX_FIELDS 64

typedef struct weft_halo weft_halo;

/* The grid of ranks, numbered row-major. A communicator with a Cartesian topology brings its own:
 * then leave this zero, or make it agree. */
typedef struct weft_grid {
    int axes;
    int ranks[WEFT_HALO_MAX_AXES]; /* weft balances those that are 0 */
    bool periodic[WEFT_HALO_MAX_AXES];
} weft_grid;

typedef enum weft_order {
    WEFT_ORDER_C = 0,      /* the last axis is contiguous */
    WEFT_ORDER_FORTRAN = 1 /* the first axis is */
} weft_order;

/* The numbers in a field's elements, for the reverse exchange. Integers wrap around. */
typedef enum weft_sum {
    WEFT_SUM_NONE = 0,
    WEFT_SUM_F32 = 1,
    WEFT_SUM_F64 = 2,
    WEFT_SUM_I32 = 3,
    WEFT_SUM_I64 = 4
} weft_sum;

/* One array. Along each axis it holds the low ghosts, this rank's cells, and the high ghosts. */
typedef struct weft_halo_field {
    size_t size;
    uint64_t element_bytes;
    uint64_t stride_bytes[WEFT_HALO_MAX_AXES]; /* all zero for a dense array in `order` */
    weft_sum sum; /* set it on every field to plan the reverse exchange */
} weft_halo_field;

typedef struct weft_halo_options {
    size_t size;
    weft_grid grid;
    /* Either this rank's cells, ghosts excluded, or the whole grid's. weft then splits n cells
     * among p ranks so that the first n mod p get one more; see weft_halo_get_info. */
    uint64_t extent[WEFT_HALO_MAX_AXES];
    uint64_t global_extent[WEFT_HALO_MAX_AXES];
    /* Ghost widths, the same on every rank, and no more than a neighbour's cells. */
    uint64_t low_width[WEFT_HALO_MAX_AXES];
    uint64_t high_width[WEFT_HALO_MAX_AXES];
    const weft_halo_field *fields;
    size_t field_count;
    weft_order order;
    weft_memory_kind memory; /* of all of this rank's fields */
    weft_path path;
    bool corners;    /* fill edges and corners too */
    bool recordable; /* take paths that can be recorded, or fail */
} weft_halo_options;

/* Collective. Fails on every rank, with the cause, if it fails on one. */
WEFT_API weft_status weft_halo_create(weft_communicator *communicator,
                                      const weft_halo_options *options, weft_halo **halo);

/* The lattice form has four contiguous buffers an axis: buffers[4 * axis + role]. */
typedef enum weft_face_role {
    WEFT_FACE_TO_LOW = 0, /* arrives as that neighbour's WEFT_FACE_FROM_HIGH */
    WEFT_FACE_TO_HIGH = 1,
    WEFT_FACE_FROM_LOW = 2,
    WEFT_FACE_FROM_HIGH = 3
} weft_face_role;

typedef struct weft_halo_faces_options {
    size_t size;
    weft_grid grid;
    uint64_t face_bytes[WEFT_HALO_MAX_AXES]; /* 0 leaves the axis out */
    /* Optional: the buffers that every exchange will be given. The receiving ones are registered,
     * as a channel's is, which saves a copy; the sending ones can still be swapped. */
    void *const *buffers;
    weft_memory_kind memory;
    weft_path path;
    bool recordable;
} weft_halo_faces_options;

/* Plans an exchange of faces that the application packs itself. Collective, as above. */
WEFT_API weft_status weft_halo_create_faces(weft_communicator *communicator,
                                            const weft_halo_faces_options *options,
                                            weft_halo **halo);

/* Waits for this rank's exchanges, except replayed ones, but not for the other ranks' destroy. */
WEFT_API void weft_halo_destroy(weft_halo *halo);

/* Fills the ghosts; those beyond an edge that is not periodic stay untouched. Collective.
 * `buffers` holds each field's first element, ghosts included, or the faces; they may differ from
 * call to call. `stream` works as it does for weft_channel_send, and may be NULL. Once an exchange
 * has failed, every call on the plan returns its error. */
WEFT_API weft_status weft_halo_exchange(weft_halo *halo, void *const buffers[],
                                        weft_stream *stream);

/* Adds each ghost into the cell that it mirrors, in the same order every time. Ghosts keep their
 * values. */
WEFT_API weft_status weft_halo_reverse(weft_halo *halo, void *const buffers[], weft_stream *stream);

/* Either exchange in two halves, on one stream. Work between them must not touch the ghosts or
 * faces that are being filled, nor write to what is being sent. The first half waits for no other
 * rank; where the plan `blocks`, it waits for the stream. */
WEFT_API weft_status weft_halo_begin(weft_halo *halo, void *const buffers[], weft_stream *stream);
WEFT_API weft_status weft_halo_begin_reverse(weft_halo *halo, void *const buffers[],
                                             weft_stream *stream);
WEFT_API weft_status weft_halo_end(weft_halo *halo, weft_stream *stream);

/* Indices into a field, where 0 is its first low ghost. */
typedef struct weft_halo_box {
    uint64_t start[WEFT_HALO_MAX_AXES];
    uint64_t extent[WEFT_HALO_MAX_AXES];
} weft_halo_box;

typedef struct weft_halo_info {
    size_t size;
    weft_grid grid;
    int coordinate[WEFT_HALO_MAX_AXES];
    uint64_t global_start[WEFT_HALO_MAX_AXES]; /* of this rank's cells, if weft made the split */
    weft_halo_box owned;
    /* The owned cells that a stencil as wide as the ghosts can update while an exchange runs, and
     * disjoint boxes that hold the rest. The interior may be empty. */
    weft_halo_box interior;
    weft_halo_box boundary[2 * WEFT_HALO_MAX_AXES];
    size_t boundary_count;
    size_t route_count;
    uint64_t ghost_bytes;  /* that one exchange fills */
    uint64_t buffer_bytes; /* that the plan allocated for data on its way */
    bool recordable;
    bool blocks; /* a call with a stream waits, as in weft_route */
} weft_halo_info;

/* Fills `info`, which the caller has initialised with WEFT_INIT. */
WEFT_API weft_status weft_halo_get_info(const weft_halo *halo, weft_halo_info *info);

/* The route of one of the messages that an exchange sends or receives. */
WEFT_API weft_status weft_halo_get_route(const weft_halo *halo, size_t index, weft_route *route);

#ifdef __cplusplus
}
#endif
#endif
