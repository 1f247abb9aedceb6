/* The public API shows an optional slot only by a refusal, so this looks at the table. */
#include "backend/transfer.h"
#include "conformance/conformance.h"
#include "core/context.h"

static const weft_backend *table(void)
{
    static const weft_backend *found;
    if (!found) {
        weft_context *context = test_context(1);
        found = context->backend;
        weft_context_destroy(context);
    }
    return found;
}

bool test_has(test_feature feature)
{
    const weft_backend_transfer *transfer = table()->transfer;
    const bool present[] = {[TEST_RECORDINGS] = table()->recordings != NULL,
                            [TEST_POLLING_BARRIER] = table()->barrier != NULL,
                            [TEST_SHARING] = table()->sharing != NULL,
                            [TEST_PINNING] = table()->memory->pin != NULL,
                            [TEST_TRANSFERS] = transfer != NULL,
                            [TEST_TRANSFER_KERNEL] = transfer && transfer->launch,
                            [TEST_STREAM_WAITS] = transfer && transfer->await};
    return present[feature];
}

void test_require(test_feature feature)
{
    static const char *const LACKS[] = {
        [TEST_RECORDINGS] = "the back end can't record",
        [TEST_POLLING_BARRIER] = "the back end has no polling barrier",
        [TEST_SHARING] = "the back end can't share device memory",
        [TEST_PINNING] = "the back end can't pin host memory",
        [TEST_TRANSFERS] = "the back end has no transfers between ranks",
        [TEST_TRANSFER_KERNEL] = "the back end has no transfer kernel",
        [TEST_STREAM_WAITS] = "the back end's streams can't wait for a counter"};
    if (!test_has(feature))
        skip_because(LACKS[feature]);
}
