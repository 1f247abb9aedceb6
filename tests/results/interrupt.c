/* Preloaded by test_writing.py. It sends the signal $WEFT_TEST_SIGNAL when a file is written but
 * not yet in place and, with $WEFT_TEST_NFS, refuses files without a name, as NFS does. */
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved. */
__attribute__((visibility("default"))) int fsync(int descriptor)
{
    const char *number = getenv("WEFT_TEST_SIGNAL");
    if (number)
        raise((int)strtol(number, NULL, 10));
    return (int)syscall(SYS_fsync, descriptor);
}

__attribute__((visibility("default"))) int open(const char *path, int flags, ...)
{
    bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
    if (is_nameless && getenv("WEFT_TEST_NFS")) {
        errno = EOPNOTSUPP;
        return -1;
    }
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = is_nameless || flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return openat(AT_FDCWD, path, flags, mode);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
