#include "check/findings.h"

#include "check/rules.h"
#include "harness/failure.h"
#include "output/text.h"

#include <stdarg.h>

enum { CASES_QUOTED = 2 };

typedef struct finding_kind {
    const char *name, *severity;
    rule *find;
    const char *title, *advice;
} finding_kind;

static const finding_kind KINDS[] = {
    {"wrong-data", "error", find_wrong_data, "Data arrived wrong",
     "Trust no results from this machine until the cause is known. Repeat the row's command, and "
     "look for ECC and PCIe errors in the kernel's log. If only one method is wrong, suspect its "
     "software."},
    {"link-width", "warning", find_narrow_links, "A link is narrower than it is rated for",
     "Reseat the card, its riser and their cables, and check how the firmware splits the slot."},
    {"link-speed", "warning", find_slow_links, "A link is slower than it is rated for",
     "Check the slot's PCIe generation and power saving in the firmware, and the riser; look for "
     "PCIe errors in the kernel's log."},
    {"slow-node", "warning", find_slow_nodes, "A node is slower than the others",
     "Run weft check on that node alone, and look at its network port and at other jobs on it."},
    {"slow-pair", "warning", find_slow_pairs, "A pair is slower than others like it",
     "Repeat the row's command. If the pair stays slow, check the link between the two, and that "
     "weft info gives it the same path as the others."},
    {"idle-gpu", "warning", find_idle_gpus, "Ranks share a GPU while another is idle",
     "Give each rank its own GPU: see --devices, CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES, and "
     "the launcher's GPU binding."},
    {"far-rank", "warning", find_far_ranks, "A rank runs far from its GPU",
     "Bind each rank to the cores near its GPU, which weft info lists: with mpirun's --map-by and "
     "--bind-to, or srun's --cpu-bind and --gpu-bind=closest."},
    {"no-peer-access", "warning", find_missing_peer_access,
     "GPUs can't address each other's memory",
     "Their data goes through the host. Check ACS and the IOMMU, and that the GPUs' model and "
     "slots allow peer access; else keep busy pairs of ranks on GPUs that have it."},
    {"slow-gpu-aware-mpi", "warning", find_slow_gpu_support,
     "GPU-aware MPI is slower than copying through the host",
     "Check that MPI's GPU transports are on (for UCX, cuda_ipc or rocm_ipc in UCX_TLS). "
     "WEFT_GPU_AWARE_MPI=0 keeps weft from using them."},
    {"time-slicing", "advice", find_time_slicing, "Ranks take turns on a GPU, without MPS",
     "Each message between them waits for a turn. Run one rank on each GPU, or start MPS "
     "(nvidia-cuda-mps-control -d)."},
    {"no-gpu-aware-mpi", "advice", find_missing_gpu_support, "MPI does not take device memory",
     "weft needs none on a node, and stages through the host between nodes. For your own MPI "
     "calls, load an MPI with GPU support; if this one has it, set WEFT_GPU_AWARE_MPI=1."}};

void case_add(json_t *cases, const char *format, ...)
{
    char text[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    json_array_append_new(cases, text_to_json(text));
}

static json_t *quote(const json_t *cases)
{
    char evidence[(CASES_QUOTED + 1) * MESSAGE_BYTES] = "";
    size_t count = json_array_size(cases);
    for (size_t i = 0; i < count && i < CASES_QUOTED; i++)
        text_append(evidence, sizeof evidence, "%s%s", i ? "; " : "",
                    json_string_value(json_array_get(cases, i)));
    if (count > CASES_QUOTED)
        text_append(evidence, sizeof evidence, "; and %zu more", count - CASES_QUOTED);
    return text_to_json(evidence);
}

json_t *findings_make(const json_t *report)
{
    json_t *findings = json_array();
    for (const finding_kind *kind = KINDS; kind < KINDS + sizeof KINDS / sizeof *KINDS; kind++) {
        json_t *cases = json_array();
        kind->find(report, cases);
        if (json_array_size(cases))
            json_array_append_new(findings,
                                  json_pack("{ss ss ss so ss sO}", "kind", kind->name, "severity",
                                            kind->severity, "title", kind->title, "evidence",
                                            quote(cases), "advice", kind->advice, "cases", cases));
        json_decref(cases);
    }
    return findings;
}
