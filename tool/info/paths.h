/* The path that the library takes between ranks, found by connecting them. */
#ifndef TOOL_INFO_PATHS_H
#define TOOL_INFO_PATHS_H

#include "harness/session.h"

#include <weft/communicator.h>

/* Collective. Adds "paths" to rank 0's machine. */
weft_status paths_survey(session *session, weft_communicator *communicator);

#endif
