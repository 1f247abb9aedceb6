#include "harness/pulse.h"

#include <stddef.h>

enum { PULSE_TAG = 1 };

void pulse_send(pulses *pulses)
{
    int own = 0;
    int count = 0;
    MPI_Comm_rank(pulses->ranks, &own);
    MPI_Comm_size(pulses->ranks, &count);
    for (int rank = 0; rank < count; rank++) {
        MPI_Request request = MPI_REQUEST_NULL;
        if (rank != own &&
            MPI_Isend(NULL, 0, MPI_BYTE, rank, PULSE_TAG, pulses->ranks, &request) == MPI_SUCCESS)
            MPI_Request_free(&request);
    }
    pulses->sent++;
}

bool pulse_hear(pulses *pulses)
{
    int has_come = 0;
    MPI_Status envelope;
    MPI_Iprobe(MPI_ANY_SOURCE, PULSE_TAG, pulses->ranks, &has_come, &envelope);
    if (!has_come)
        return false;
    MPI_Recv(NULL, 0, MPI_BYTE, envelope.MPI_SOURCE, PULSE_TAG, pulses->ranks, MPI_STATUS_IGNORE);
    pulses->heard++;
    return true;
}
