/* Setting up communicators and links. Only this folder exchanges bootstrap messages for links, so
 * no path can put two ranks out of step. Each file calls only those listed after it. */
#ifndef WEFT_TRANSPORT_SETUP_H
#define WEFT_TRANSPORT_SETUP_H

#include "transport/link.h"

/* ---- survey.c, settings.c, gpu_aware.c: the communicator ---- */

/* Collective: finds the ranks on this one's node and GPU, and so its device. */
weft_status weft_communicator_survey(weft_communicator *communicator, int device);

/* Applies the options, and the environment where they leave the default. */
weft_status weft_communicator_configure(weft_communicator *communicator,
                                        const weft_communicator_options *options);

/* Whether MPI says that it takes the back end's device memory, and how that is known. */
bool weft_detect_gpu_aware_mpi(const weft_backend *backend, char *evidence, size_t evidence_bytes);

/* ---- choose.c ---- */

/* Connects one link, with a peer that is at the same point. */
weft_status weft_link_connect(const weft_link_request *request);

/* The same for both ends of a link within this rank. */
weft_status weft_link_connect_to_self(const weft_link_request *receive,
                                      const weft_link_request *send);

/* ---- tuning_file.c ---- */

/* Collective, at the two ends of a communicator's life. */
weft_status weft_tuning_file_load(weft_communicator *communicator);
void weft_tuning_file_save(weft_communicator *communicator);

/* Whether the file has a time for each of the `candidates`. Both ends find the same. */
bool weft_tuning_file_recall(weft_link *link, weft_path_mask candidates,
                             weft_tuning_result *result);

/* Keeps what has just been measured for the file. */
void weft_tuning_file_note(const weft_link *link, const weft_tuning_result *result);

/* ---- tune.c ---- */

/* Times each of the `candidates` with the peer. Both ends get the same figures. */
weft_status weft_link_tune(weft_link *link, weft_path_mask candidates, weft_tuning_result *result);

/* ---- select.c: pure code, so that both ends decide alike ---- */

/* Why "auto" passes over a path, or NULL if it is a candidate. */
const char *weft_select_objection(const weft_path_type *path, const weft_ends *ends);

/* The first of the candidates, and those that it is measured against. */
weft_path_mask weft_select_rivals(weft_path_mask candidates);

/* The row of the candidate to take, given each row's time. One that did not open has infinity. */
size_t weft_select_fastest(weft_path_mask candidates, const double seconds[]);

/* ---- handshake.c ---- */

/* Makes a link, and swaps and compares the descriptions of its ends. `status` is the outcome of
 * what the caller did before: a failure is passed on to the peer. The link is then either opened,
 * or given to free(). */
weft_status weft_link_introduce(weft_status status, const weft_link_request *request,
                                weft_link **link);

/* Opens the link on `path`, with the peer, and adds it to its set. Both ends succeed, or both are
 * left as they were. */
weft_status weft_link_open(weft_link *link, const weft_path_type *path);

/* The same steps for the receiving and the sending end within one rank, which need no messages. */
weft_status weft_link_open_to_self(weft_link *const ends[2], const weft_path_type *path);

/* ---- end.c: one end's steps, in their order ---- */

/* Fills in a zeroed link's request, and its own end. */
weft_status weft_link_describe(const weft_link_request *request, weft_link *link);

/* Refuses ends that differ. */
weft_status weft_link_compare(const weft_link *link);

/* For a link that has a path and a plan: allocate, and then open the other end's memory. */
weft_status weft_link_set_up(weft_link *link, weft_link_handles *handles);
weft_status weft_link_attach(weft_link *link, const weft_link_handles *theirs);

/* One of these follows: the first once both ends have disconnected. */
void weft_link_undo(weft_link *link);
void weft_link_add_to_set(weft_link *link);

/* ---- descriptors.c ---- */

enum { WEFT_LINK_HANDLES = 4 };

typedef struct weft_descriptors {
    size_t count;
    int numbers[WEFT_LINK_HANDLES];
} weft_descriptors;

/* With the peer: makes `theirs` work where /proc is closed between the two. They then rest on
 * `received`, which starts zeroed and is to be closed even after a failure. */
weft_status weft_link_pass_descriptors(const weft_link *link, const weft_link_handles *mine,
                                       weft_link_handles *theirs, weft_descriptors *received);
void weft_descriptors_close(weft_descriptors *received);

/* ---- close.c ---- */

/* Undoes what the handshake has allocated, once the peer has none of it open. */
void weft_link_release(weft_link *link);

/* Takes a link whose work has finished out of its set, and frees it now or later. */
void weft_link_close(weft_link *link);

/* Frees the closed links that their peers have closed too. True if none is left. */
bool weft_links_free_closed(weft_communicator *communicator);

#endif
