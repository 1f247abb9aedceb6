#include "output/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static const int ENDING_SIGNALS[] = {SIGHUP, SIGINT, SIGTERM};

static char hidden_name[PATH_MAX];
static bool is_named;

static void remove_and_end(int number)
{
    unlink(hidden_name);
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that is ignored, or that a library handles, is left alone. */
static void swap_handlers(void (*from)(int), void (*to)(int))
{
    for (size_t i = 0; i < sizeof ENDING_SIGNALS / sizeof *ENDING_SIGNALS; i++) {
        struct sigaction present;
        if (sigaction(ENDING_SIGNALS[i], NULL, &present) == 0 && present.sa_handler == from)
            signal(ENDING_SIGNALS[i], to);
    }
}

int staging_begin(const char *path)
{
    const char *slash = strrchr(path, '/');
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    uint64_t tag = 0;
    if (getrandom(&tag, sizeof tag, 0) < 0)
        return -1;
    if (snprintf(hidden_name, PATH_MAX, "%sweft-%016" PRIx64, folder, tag) >= PATH_MAX) {
        hidden_name[0] = '\0';
        errno = ENAMETOOLONG;
        return -1;
    }
    swap_handlers(SIG_DFL, remove_and_end);
    /* Only /proc can give a nameless file a name. */
    bool can_name = access("/proc/self/fd", X_OK) == 0;
    int descriptor = can_name ? open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;
    is_named = descriptor < 0;
    return is_named ? open(hidden_name, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666) : descriptor;
}

static bool give_name(int descriptor, const char *name)
{
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

bool staging_publish(int descriptor, const char *path)
{
    if (!is_named && give_name(descriptor, path))
        return true;
    /* A link can't replace a file, so that takes two steps. */
    return (is_named || give_name(descriptor, hidden_name)) && rename(hidden_name, path) == 0;
}

void staging_end(void)
{
    int cause = errno;
    unlink(hidden_name);
    swap_handlers(remove_and_end, SIG_DFL);
    errno = cause;
}
