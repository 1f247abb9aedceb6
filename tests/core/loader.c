/* Each test fills a new plugin directory with copies of the fake plugins. */
#include "conformance/cmocka_all.h"

#include <dlfcn.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static char directory[PATH_MAX];

static int make_directory(void **state)
{
    (void)state;
    strcpy(directory, FAKES "/XXXXXX");
    return !mkdtemp(directory);
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts, (void)type, (void)place;
    return remove(path);
}

static int remove_directory(void **state)
{
    (void)state;
    return nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

static const char *path_of(const char *backend)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/weft-%s.so", directory, backend);
    return path;
}

static void install(const char *source, const char *backend)
{
    FILE *from = fopen(source, "rb");
    FILE *to = fopen(path_of(backend), "wb");
    if (!from || !to)
        abort();
    for (int byte; (byte = fgetc(from)) != EOF;)
        fputc(byte, to);
    assert_int_equal(fclose(from) | fclose(to), 0);
}

static bool is_loaded(const char *backend)
{
    return dlopen(path_of(backend), RTLD_LAZY | RTLD_NOLOAD) != NULL;
}

static weft_status load_from(const char *from, const char *backend, char reason[PATH_MAX])
{
    weft_context_options options = WEFT_INIT(weft_context_options);
    options.backend = backend;
    options.plugin_directory = from;
    weft_context *context = NULL;
    weft_status status = weft_context_create(&options, &context);
    if (reason)
        snprintf(reason, PATH_MAX, "%s (%s)", weft_context_backend(context),
                 weft_context_backend_reason(context));
    weft_context_destroy(context);
    return status;
}

static weft_status load(const char *backend)
{
    return load_from(directory, backend, NULL);
}

/* "BACKEND (REASON)" */
static const char *choice(void)
{
    static char text[PATH_MAX];
    assert_ok(load_from(directory, "auto", text));
    return text;
}

static void only_the_plugin_in_use_is_loaded(void **state)
{
    (void)state;
    install(FAKES "/GPU", "cuda");
    install(FAKES "/GPU", "hip");
    install(FAKES "/GPU", "sycl");
    assert_ok(load("cpu"));
    assert_false(is_loaded("cuda") || is_loaded("hip") || is_loaded("sycl"));
    assert_ok(load("sycl"));
    assert_true(is_loaded("sycl"));
    assert_string_equal(choice(), "fake ()");
    assert_true(is_loaded("cuda"));
    assert_false(is_loaded("hip"));
}

/* The broken plugin is cuda, which "auto" tries first. */
static void check_is_explained_and_harmless(const char *cause)
{
    assert_fails(load("cuda"), WEFT_ERROR_BACKEND, cause);
    assert_non_null(strstr(choice(), "fake (cuda: "));
    assert_non_null(strstr(choice(), cause));
    assert_false(is_loaded("cuda"));
    assert_true(is_loaded("hip"));
}

static void a_broken_plugin_is_explained_and_harms_no_other(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {{FAKES "/STALE", "plugin version"},
                                           {FAKES "/INCOMPLETE", "lacks a required slot"},
                                           {FAKES "/DRIVERLESS", "the driver is missing"},
                                           {"/dev/null", "too short"},
                                           {FAKES "/FOREIGN", "is not a weft plugin"}};
    install(FAKES "/GPU", "hip");
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        install(CASES[i][0], "cuda");
        check_is_explained_and_harmless(CASES[i][1]);
    }
    install(FAKES "/GPU", "cuda");
    assert_int_equal(truncate(path_of("cuda"), 2000), 0);
    check_is_explained_and_harmless("is cut short");
}

static void auto_prefers_the_cpu_back_end_to_a_plugin_with_no_gpu(void **state)
{
    (void)state;
    assert_string_equal(choice(), "cpu (no GPU back end is installed)");
    install(FAKES "/DRIVERLESS", "hip");
    install(FAKES "/CPU", "sycl");
    assert_string_equal(choice(), "cpu (hip: the driver is missing; sycl: no GPU, only Fake)");
    assert_false(is_loaded("sycl"));
    assert_ok(load("sycl"));
    assert_non_null(strstr(choice(), "cpu ("));
    assert_true(is_loaded("sycl"));
}

static void another_name_needs_a_file_in_the_directory(void **state)
{
    (void)state;
    assert_fails(load("cuda"), WEFT_ERROR_BACKEND, "not installed");
    assert_fails(load("metal"), WEFT_ERROR_INVALID, "unknown back end 'metal'");
    install(FAKES "/GPU", "metal");
    install(FAKES "/GPU", "a.b");
    assert_non_null(strstr(choice(), "cpu ("));
    assert_ok(load("metal"));
    assert_fails(load("a.b"), WEFT_ERROR_INVALID, "unknown back end");
}

static void the_directorys_libstdcxx_goes_ahead_of_any_plugin(void **state)
{
    (void)state;
    char library[PATH_MAX];
    snprintf(library, sizeof library, "%s/libstdc++.so.6", directory);
    assert_int_equal(symlink(FAKES "/FOREIGN", library), 0);
    install(FAKES "/DRIVERLESS", "hip");
    if (dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD))
        skip_because("this program has a libstdc++ already");
    assert_ok(load("cpu"));
    assert_null(dlopen(library, RTLD_LAZY | RTLD_NOLOAD));
    assert_fails(load("hip"), WEFT_ERROR_BACKEND, "the driver is missing");
    assert_non_null(dlopen(library, RTLD_LAZY | RTLD_NOLOAD));
}

static void never_loads_from_the_working_directory(void **state)
{
    (void)state;
    install(FAKES "/GPU", "metal");
    assert_int_equal(chdir(directory), 0);
    assert_fails(load_from(".", "metal", NULL), WEFT_ERROR_INVALID, "not an absolute path");
    assert_fails(load_from(NULL, "metal", NULL), WEFT_ERROR_INVALID, "unknown back end");
    assert_int_equal(chdir(FAKES), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, make_directory, remove_directory)

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(only_the_plugin_in_use_is_loaded),
                                       TEST(a_broken_plugin_is_explained_and_harms_no_other),
                                       TEST(auto_prefers_the_cpu_back_end_to_a_plugin_with_no_gpu),
                                       TEST(another_name_needs_a_file_in_the_directory),
                                       TEST(the_directorys_libstdcxx_goes_ahead_of_any_plugin),
                                       TEST(never_loads_from_the_working_directory)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
