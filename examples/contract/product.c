/* Multiplies two matrices that lie in host memory, with the result in blocks on all devices, and
 * gathers it back. */
#include <weft/contract.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 500, BLOCK = 64, SPREAD = 2, OWNERS = SPREAD * SPREAD };

static float a[SIDE * SIDE], b[SIDE * SIDE], d[SIDE * SIDE];

static void check(weft_status status)
{
    if (status == WEFT_SUCCESS)
        return;
    fprintf(stderr, "%s\n", weft_error_message());
    exit(1);
}

static void describe(weft_context *context, weft_tensor **whole, weft_tensor **blocked)
{
    weft_tensor_layout layout = WEFT_INIT(weft_tensor_layout);
    layout.type = WEFT_TYPE_F32;
    layout.mode_count = 2;
    layout.extents = (int64_t[]){SIDE, SIDE};
    layout.owners = (int[]){WEFT_OWNER_HOST};
    check(weft_tensor_create(context, &layout, whole));

    layout.blocks = (int64_t[]){BLOCK, BLOCK};
    layout.spread = (int[]){SPREAD, SPREAD};
    layout.owners = NULL; /* the devices in turn */
    check(weft_tensor_create(context, &layout, blocked));
}

static void multiply(weft_context *context, weft_stream *const *streams)
{
    weft_tensor *whole = NULL;
    weft_tensor *blocked = NULL;
    describe(context, &whole, &blocked);
    void *blocks[OWNERS];
    for (int owner = 0, device = 0; owner < OWNERS; owner++) {
        check(weft_tensor_get_owner(blocked, owner, &device));
        check(weft_memory_allocate(context, WEFT_MEMORY_DEVICE, device, weft_tensor_bytes(blocked),
                                   &blocks[owner]));
    }
    weft_contraction *product = NULL;
    weft_permutation *gather = NULL;
    check(weft_contraction_create("ik,kj->ij", whole, whole, blocked, NULL, &product));
    check(weft_permutation_create(NULL, blocked, whole, NULL, &gather));

    check(weft_contraction_enqueue(product, (weft_scalar){1, 0}, (void *[]){a}, (void *[]){b},
                                   (weft_scalar){0, 0}, NULL, blocks, streams));
    check(weft_permutation_enqueue(gather, blocks, (void *[]){d}, streams));
    check(weft_stream_synchronize(streams[0]));

    weft_permutation_destroy(gather);
    weft_contraction_destroy(product);
    weft_tensor_destroy(blocked);
    weft_tensor_destroy(whole);
}

int main(void)
{
    weft_context *context = NULL;
    check(weft_context_create(NULL, &context));
    weft_stream *streams[WEFT_MAX_DEVICES] = {0};
    for (int device = 0; device < weft_context_device_count(context); device++)
        check(weft_stream_create(context, device, &streams[device]));

    /* B is twice the identity. */
    for (int i = 0; i < SIDE * SIDE; i++) {
        a[i] = (float)i;
        b[i] = i % (SIDE + 1) ? 0 : 2;
    }
    multiply(context, streams);
    int wrong = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        wrong += d[i] != 2 * a[i];
    printf("%d of %d elements are wrong\n", wrong, SIDE * SIDE);

    for (int device = 0; device < weft_context_device_count(context); device++)
        weft_stream_destroy(streams[device]);
    weft_context_destroy(context);
    return wrong != 0;
}
