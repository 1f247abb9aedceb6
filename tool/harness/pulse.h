/* Signs of life, by which a rank that sits a job out tells a long one from a stalled one. */
#ifndef TOOL_PULSE_H
#define TOOL_PULSE_H

#include <mpi.h>
#include <stdbool.h>

typedef struct pulses {
    MPI_Comm ranks; /* carries no other messages */
    int sent, heard;
} pulses;

/* Sends one to every other rank, without waiting. */
void pulse_send(pulses *pulses);

/* Takes one, if one has come. */
bool pulse_hear(pulses *pulses);

#endif
