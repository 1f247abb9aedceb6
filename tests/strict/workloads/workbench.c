#include "strict/workloads/parts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void insist(weft_status status)
{
    if (status == WEFT_SUCCESS)
        return;
    fprintf(stderr, "around the workload: %s\n", weft_error_message());
    abort();
}

double input_value(int rank, int device, int64_t index)
{
    return (double)(1 + (index * 7 + device * 31 + rank * 101) % 1009);
}

static double *place(const workbench *bench, weft_memory_kind kind, int device,
                     const double *values)
{
    void *buffer = NULL;
    insist(weft_memory_allocate(bench->context, kind, device, BENCH_BYTES, &buffer));
    if (kind != WEFT_MEMORY_DEVICE)
        return memcpy(buffer, values, BENCH_BYTES);
    insist(weft_memory_copy(buffer, values, BENCH_BYTES, bench->streams[device]));
    insist(weft_stream_synchronize(bench->streams[device]));
    return buffer;
}

workbench workbench_open(weft_context *context, const workload *load)
{
    static const double ZEROS[BENCH_DOUBLES];
    workbench bench = {
        .form = load->form, .context = context, .rank_count = 1, .device_count = BENCH_DEVICES};
    if (load->primitive->between_ranks) {
        MPI_Comm_rank(MPI_COMM_WORLD, &bench.rank);
        MPI_Comm_size(MPI_COMM_WORLD, &bench.rank_count);
        bench.device_count = 1;
        bench.between_ranks = true;
        insist(make_matrix(&bench, &bench.matrix));
    }
    bench.stream_count = load->form.streams ? load->form.streams : bench.device_count;
    for (int i = 0; i < bench.stream_count; i++)
        insist(weft_stream_create(context, i % bench.device_count, &bench.streams[i]));
    for (int device = 0; device < bench.device_count; device++) {
        double values[BENCH_DOUBLES];
        for (int64_t i = 0; i < BENCH_DOUBLES; i++)
            values[i] = input_value(bench.rank, device, i);
        bench.inputs[device] = place(&bench, load->form.memory, device, values);
        bench.outputs[device] = place(&bench, load->form.memory, device, ZEROS);
    }
    return bench;
}

void workbench_close(workbench *bench)
{
    weft_tensor_destroy(bench->matrix);
    for (int i = 0; i < bench->stream_count; i++) {
        insist(weft_stream_synchronize(bench->streams[i]));
        weft_stream_destroy(bench->streams[i]);
    }
    for (int device = 0; device < bench->device_count; device++) {
        insist(weft_memory_free(bench->context, bench->inputs[device]));
        insist(weft_memory_free(bench->context, bench->outputs[device]));
    }
}

const double *read_buffer(const workbench *bench, const void *buffer)
{
    static _Thread_local double values[BENCH_DOUBLES];
    insist(weft_memory_copy(values, buffer, BENCH_BYTES, bench->streams[0]));
    insist(weft_stream_synchronize(bench->streams[0]));
    return values;
}

bool output_is_input(const workbench *bench, int device, int64_t count, int rank)
{
    const double *found = read_buffer(bench, bench->outputs[device]);
    for (int64_t i = 0; i < BENCH_DOUBLES; i++)
        if (found[i] != (i < count ? input_value(rank, 0, i) : 0))
            return false;
    return true;
}

/* After a failure the recording stays open until it is dropped, so that the message is kept. */
static weft_status record(workbench *bench, weft_status (*enqueue)(workbench *))
{
    STEP(weft_recording_begin(bench->streams[0]));
    bench->is_recording = true;
    STEP(enqueue(bench));
    bench->is_recording = false;
    return weft_recording_end(bench->streams[0], &bench->recording);
}

weft_status enqueue_and_wait(workbench *bench, weft_status (*enqueue)(workbench *))
{
    if (bench->form.recorded && !bench->recording)
        STEP(record(bench, enqueue));
    bench->is_replaying = bench->form.recorded;
    STEP(bench->form.recorded ? weft_recording_replay(bench->recording, bench->streams[0])
                              : enqueue(bench));
    for (int i = 0; i < bench->stream_count; i++)
        STEP(weft_stream_synchronize(bench->streams[i]));
    bench->is_replaying = false;
    return WEFT_SUCCESS;
}

/* Replays must have finished before their plan goes, and a failed wait does not show that. */
void drop_recording(workbench *bench)
{
    if (bench->is_recording) {
        weft_recording *unfinished = NULL;
        weft_recording_end(bench->streams[0], &unfinished);
        weft_recording_destroy(unfinished);
    }
    if (bench->is_replaying)
        weft_stream_synchronize(bench->streams[0]);
    weft_recording_destroy(bench->recording);
    bench->recording = NULL;
    bench->is_recording = bench->is_replaying = false;
}
