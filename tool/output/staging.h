/* A file that is being written, and that takes its place only once it is whole. It has no name
 * until then, so nothing is left if the process dies. On a file system that can't do that, such as
 * NFS, it has a hidden name, which SIGINT, SIGTERM and SIGHUP remove.
 *
 * A process stages one file at a time. Failures leave their cause in errno. */
#ifndef TOOL_STAGING_H
#define TOOL_STAGING_H

#include <stdbool.h>

/* A descriptor of an empty file in the folder of `path`, or -1. Follow it with staging_end. */
int staging_begin(const char *path);

/* Puts the file at `path`, in place of what is there. */
bool staging_publish(int descriptor, const char *path);

/* Drops the file, unless it was published. The descriptor stays the caller's; errno is kept. */
void staging_end(void);

#endif
