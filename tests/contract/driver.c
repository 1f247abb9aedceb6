/* The few MPI calls that ranks.py needs, as ctypes can't name MPI's constants. */
#include <stdlib.h>
#include <weft/rank_contract.h>

WEFT_API weft_status weft_driver_start(weft_context *context, int *rank, int *count,
                                       weft_communicator **communicator);
WEFT_API weft_status weft_driver_merge(void *bytes, int count);
WEFT_API weft_status weft_driver_stop(void);

weft_status weft_driver_start(weft_context *context, int *rank, int *count,
                              weft_communicator **communicator)
{
    int level = getenv("WEFT_MPI_THREADS") ? MPI_THREAD_FUNNELED : MPI_THREAD_MULTIPLE;
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, count);
    return weft_communicator_create(context, 0, MPI_COMM_WORLD, NULL, communicator);
}

/* Every rank gets the bitwise or of all ranks' bytes. */
weft_status weft_driver_merge(void *bytes, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, bytes, count, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    return WEFT_SUCCESS;
}

weft_status weft_driver_stop(void)
{
    MPI_Finalize();
    return WEFT_SUCCESS;
}
