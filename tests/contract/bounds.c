/* The command's checker tells f32 from TF32, at the reference workload's depth. */
#include "conformance/cmocka_all.h"
#include "contract/reference.h"

#include <math.h>

enum { SIDE = 72, STEPS = 4096 };

static float rounded(float value, int bits)
{
    int exponent = 0;
    float fraction = frexpf(value, &exponent);
    return ldexpf(rintf(ldexpf(fraction, bits)), exponent - bits);
}

static void multiply(array *arrays, int bits)
{
    float *a = arrays[A].data;
    float *b = arrays[B].data;
    float *d = arrays[D].data;
    for (int j = 0; j < SIDE; j++)
        for (int k = 0; k < STEPS; k++)
            for (int i = 0; i < SIDE; i++)
                d[i + j * SIDE] += rounded(a[i + k * SIDE], bits) * b[k + j * STEPS];
}

/* Checks a product for which A was rounded to that many bits. */
static bool passes(int bits, bool as_tf32)
{
    contract_settings settings = {.type = WEFT_TYPE_F32, .alpha = {1, 0}};
    settings.extents = (letter_values){true,
                                       {['i'] = true, ['j'] = true, ['k'] = true},
                                       {['i'] = SIDE, ['j'] = SIDE, ['k'] = STEPS}};
    shape of = {.settings = &settings};
    array arrays[ARRAYS];
    assert_ok(shape_resolve(&of, 1));
    for (int which = 0; which < ARRAYS; which++)
        assert_ok(array_create(&of, which, &arrays[which]));
    array_fill(&arrays[A], DATA_SIGNED, 1);
    array_fill(&arrays[B], DATA_SIGNED, 2);
    multiply(arrays, bits);
    verdict found = {0};
    double error = 0;
    assert_ok(reference_check(&(reference_task){&of, arrays, as_tf32, 3}, &found, &error));
    double expected = fmax(ldexp(0.4, -bits), 1.2e-6);
    assert_true(error > expected / 2 && error < expected * 2);
    for (int which = 0; which < ARRAYS; which++)
        array_destroy(&arrays[which]);
    return !found.wrong;
}

static void each_precision_passes_only_its_own_bound(void **state)
{
    (void)state;
    assert_true(passes(24, false));
    assert_false(passes(11, false));
    assert_true(passes(11, true));
    assert_false(passes(5, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_precision_passes_only_its_own_bound)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
