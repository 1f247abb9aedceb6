/* Tuning results that one communicator saves, and the next one reuses or refuses. */
#include "ranks/rig.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

enum { TEXT_BYTES = 4096 };

static const char RECALLED[] = "the times are from the tuning file";

static char folder[] = "/tmp/weft-tuning-XXXXXX";
static char name[64];
static char reason[TEXT_BYTES];
static int rank;

/* A whole job, with one channel that has to be measured. Returns the reason for its path. */
static const char *run_job(uint64_t bytes)
{
    weft_communicator_options options = {.size = sizeof options,
                                         .time_sliced = WEFT_OVERRIDE_YES,
                                         .excluded_paths = 1 << WEFT_PATH_IPC_HOST,
                                         .tuning_file = rank ? NULL : name};
    rig rig = rig_open_with(test_context(1), MPI_COMM_WORLD, &options);
    region data = rig_allocate(&rig, WEFT_MEMORY_DEVICE, bytes);
    weft_channel *channel = rig_connect(&rig, WEFT_PATH_AUTO, data, false);
    snprintf(reason, sizeof reason, "%s", rig_route(channel).reason);
    rig_fill(&rig, data, rank ? 0 : bytes);
    assert_ok(rig_move(&rig, channel, data, rig.stream));
    rig_expect(data, bytes);
    weft_channel_destroy(channel);
    rig_close(&rig);
    MPI_Barrier(MPI_COMM_WORLD);
    return reason;
}

static void expect_reason(uint64_t bytes, const char *text)
{
    if (!strstr(run_job(bytes), text))
        fail_msg("\"%s\" lacks \"%s\"", reason, text);
}

static void read_text(char text[TEXT_BYTES])
{
    FILE *file = fopen(name, "re");
    assert_non_null(file);
    text[fread(text, 1, TEXT_BYTES - 1, file)] = '\0';
    fclose(file);
    MPI_Barrier(MPI_COMM_WORLD);
}

/* With `newline` in place of each. */
static void write_text(const char *start, const char *text, const char *newline)
{
    FILE *file = rank ? NULL : fopen(name, "we");
    if (!file)
        return;
    fputs(start, file);
    for (; *text; text++)
        *text == '\n' ? fputs(newline, file) : fputc(*text, file);
    fclose(file);
}

static void make_file(char text[TEXT_BYTES])
{
    test_require(TEST_PINNING);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    memset(folder + strlen(folder) - 6, 'X', 6);
    assert_true(rank || mkdtemp(folder));
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    snprintf(name, sizeof name, "%s/results", folder);
    assert_null(strstr(run_job(5000), "tuning file"));
    read_text(text);
}

/* Nothing else may be left in the folder. */
static void remove_file(void)
{
    assert_true(rank || (remove(name) == 0 && rmdir(folder) == 0));
}

static double time_of_shm(void)
{
    static const char words[] = "shm: measured ";
    return strtod(strstr(reason, words) + strlen(words), NULL);
}

static void a_later_job_measures_only_what_is_new(void **state)
{
    (void)state;
    char text[TEXT_BYTES];
    make_file(text);
    double measured = time_of_shm();
    expect_reason(6000, RECALLED);
    assert_true(fabs(time_of_shm() - measured) < 0.11);
    assert_null(strstr(run_job(50000), RECALLED));
    expect_reason(50000, RECALLED);
    expect_reason(5000, RECALLED);

    write_text("\xef\xbb\xbf", text, " \r\n\r\n");
    expect_reason(5000, RECALLED);
    remove_file();
}

static void expect_replaced(const char *text, const char *why)
{
    write_text("", text, "\n");
    expect_reason(5000, why);
    assert_null(strstr(reason, RECALLED));
    expect_reason(5000, RECALLED);
}

static void a_stale_or_damaged_file_is_ignored_and_replaced(void **state)
{
    (void)state;
    char text[TEXT_BYTES];
    make_file(text);
    strstr(text, " shm")[-1] ^= 1;
    expect_replaced(text, "ignored: it is damaged: its checksum is wrong");
    *strstr(text, "end ") = '\0';
    expect_replaced(text, "ignored: it is damaged: its end is missing");
    strstr(text, " shm")[-1] = 'x';
    expect_replaced(text, "ignored: it is damaged at line 3");
    strstr(text, "; ")[2] = '?';
    expect_replaced(text, "ignored: it is stale");
    expect_replaced("", "ignored: it is empty");
    remove_file();
}

static void any_other_file_is_left_alone(void **state)
{
    (void)state;
    char text[TEXT_BYTES];
    make_file(text);
    write_text("", "a week of results\n", "\n");
    expect_reason(5000, "ignored: it does not begin with");
    read_text(text);
    assert_string_equal(text, "a week of results\n");
    assert_true(rank || (remove(name) == 0 && mkfifo(name, 0600) == 0));
    expect_reason(5000, "ignored: it is not a regular file");
    remove_file();
}

CONFORMANCE_GROUP("tuning-file", GROUP_MPI, cmocka_unit_test(a_later_job_measures_only_what_is_new),
                  cmocka_unit_test(a_stale_or_damaged_file_is_ignored_and_replaced),
                  cmocka_unit_test(any_other_file_is_left_alone))
