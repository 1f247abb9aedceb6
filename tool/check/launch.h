/* Starts local ranks of this program, for a command that was not started by a launcher. */
#ifndef TOOL_LAUNCH_H
#define TOOL_LAUNCH_H

#include "harness/options.h"

/* Runs the few words of `command`, which end with NULL, with `options`, whose back end is named,
 * and reads the report. The caller releases `*report`. */
weft_status launch_ranks(int count, const char *const *command, const common_options *options,
                         json_t **report);

#endif
