/* The time that weft_contraction_create takes for a `native` plan, on each shape of cases.txt.
 *     contract-planning <cases.txt
 * A shape is planned once, as a program would. The first line also pays for starting the BLAS. */
#include "checks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <weft/contract.h>

enum { LINE_BYTES = 1024, OPERANDS = 3 };

static double read_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

static weft_type find_type(const char *name)
{
    weft_type type = WEFT_TYPE_F32;
    while (type < WEFT_TYPE_C128 && strcmp(name, weft_type_name(type)) != 0)
        type++;
    require(strcmp(name, weft_type_name(type)) == 0, "a type is f32, f64, c64 or c128");
    return type;
}

/* `sizes` is the rest of a line: the usual extent, and then others such as "a=128". */
static int64_t find_extent(char mode, const char *sizes)
{
    const char *own = strchr(sizes, mode);
    return strtoll(own ? own + strlen("a=") : sizes, NULL, 10);
}

/* The tensor of the term that `modes` points to, which then moves on to the next term. */
static weft_tensor *make_tensor(weft_context *context, weft_type type, const char **modes,
                                const char *sizes)
{
    int64_t extents[LINE_BYTES];
    int64_t strides[LINE_BYTES];
    int count = (int)strcspn(*modes, ",-");
    int64_t stride = 1;
    for (int i = count - 1; i >= 0; i--) {
        extents[i] = find_extent((*modes)[i], sizes);
        strides[i] = stride;
        stride *= extents[i];
    }
    *modes += count;
    *modes += strspn(*modes, ",->");
    weft_tensor_layout layout = WEFT_INIT(weft_tensor_layout);
    layout.type = type;
    layout.mode_count = count;
    layout.extents = extents;
    layout.element_strides = strides;
    weft_tensor *tensor = NULL;
    check(weft_tensor_create(context, &layout, &tensor));
    return tensor;
}

static double time_plan(weft_context *context, weft_type type, const char *equation,
                        const char *sizes)
{
    weft_tensor *tensors[OPERANDS];
    const char *modes = equation;
    for (int i = 0; i < OPERANDS; i++)
        tensors[i] = make_tensor(context, type, &modes, sizes);
    weft_contraction_options options = WEFT_INIT(weft_contraction_options);
    options.method = WEFT_CONTRACTION_NATIVE;
    weft_contraction *plan = NULL;
    double began = read_microseconds();
    check(weft_contraction_create(equation, tensors[0], tensors[1], tensors[2], &options, &plan));
    double microseconds = read_microseconds() - began;
    weft_contraction_destroy(plan);
    for (int i = 0; i < OPERANDS; i++)
        weft_tensor_destroy(tensors[i]);
    return microseconds;
}

int main(void)
{
    const int device = 0;
    weft_context_options options = WEFT_INIT(weft_context_options);
    options.devices = &device;
    options.device_count = 1;
    weft_context *context = NULL;
    check(weft_context_create(&options, &context));
    for (char line[LINE_BYTES]; fgets(line, sizeof line, stdin);) {
        if (line[0] == '#')
            continue;
        char *sizes = NULL;
        const char *family = strtok_r(line, " ", &sizes);
        const char *type = strtok_r(NULL, " ", &sizes);
        const char *equation = strtok_r(NULL, " ", &sizes);
        require(equation, "a line has a family, a type, an equation and extents");
        printf("%s | %s | %s | %.0f us\n", family, type, equation,
               time_plan(context, find_type(type), equation, sizes));
    }
    weft_context_destroy(context);
    return 0;
}
