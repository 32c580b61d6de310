/* An example of libhitmap. Prints a recording's lines and fields and, given rules, checks a program too.
 *
 *     cc example.c $(pkg-config --cflags --libs hitmap) -o example
 *     ./example hitmap.data [RULES PROGRAM]
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

#include <hitmap/analyze.h>

/* Names come from the program, so they must not reach a terminal as they are. */
static void print_text(const char *before, const char *text, const char *after)
{
    fputs(before, stdout);
    for (const char *at = text ? text : "?"; *at; at++)
        putchar(isprint((unsigned char)*at) ? *at : '?');
    fputs(after, stdout);
}

static int fail(hitmap_error *error)
{
    print_text("error: ", hitmap_error_message(error), "\n");
    hitmap_error_free(error);
    return 2;
}

static void print_line(const hitmap_line *line)
{
    printf("%#" PRIx64 " %s %.6f", hitmap_line_address(line), hitmap_line_verdict(line),
           hitmap_line_share(line));
    uint64_t hitm;
    if (hitmap_line_count(line, HITMAP_COUNT_HITM, &hitm))
        printf(" (%" PRIu64 " HITMs)", hitm);
    print_text(" ", hitmap_line_title(line), "\n");

    const hitmap_access *access;
    for (size_t i = 0; (access = hitmap_line_access(line, i)); i++) {
        printf("  thread %" PRIu32 " %s", hitmap_access_tid(access),
               hitmap_access_flags(access) & HITMAP_ACCESS_WRITING ? "writes" : "reads");
        print_text(" ", hitmap_access_field(access), "");
        print_text(" in ", hitmap_access_function(access), "\n");
    }
}

static int report(const char *path)
{
    hitmap_error *error = NULL;
    hitmap_profile *profile = hitmap_profile_open(path, NULL, &error);
    if (!profile)
        return fail(error);
    printf("%s shares of %s\n", hitmap_profile_evidence(profile), hitmap_profile_share_of(profile));

    const hitmap_line *line;
    for (size_t i = 0; (line = hitmap_profile_line(profile, i)); i++)
        print_line(line);
    const hitmap_field *field;
    for (size_t i = 0; (field = hitmap_profile_field(profile, i)); i++) {
        print_text("", hitmap_field_type(field), ".");
        print_text("", hitmap_field_name(field), "");
        printf(" %.6f\n", hitmap_field_contended_share(field));
    }
    const char *note;
    for (size_t i = 0; (note = hitmap_profile_note(profile, i)); i++)
        print_text("note: ", note, "\n");
    hitmap_profile_free(profile);
    return 0;
}

static int check_rules(const char *rules, const char *program, const char *recording)
{
    hitmap_options *options = hitmap_options_new();
    hitmap_options_add_rules(options, rules);
    const char *files[] = {program, recording, NULL};
    hitmap_error *error = NULL;
    hitmap_check *check = hitmap_check_run(files, options, &error);
    hitmap_options_free(options);
    if (!check)
        return fail(error);

    const hitmap_result *result;
    for (size_t i = 0; (result = hitmap_check_result(check, i)); i++) {
        print_text("", hitmap_result_outcome(result), ": ");
        print_text("", hitmap_result_rule(result), "\n");
        const hitmap_violation *violation;
        for (size_t j = 0; (violation = hitmap_result_violation(result, j)); j++)
            print_text("  ", hitmap_violation_problem(violation), "\n");
    }
    bool passed = hitmap_check_passed(check);
    hitmap_check_free(check);
    return passed ? 0 : 1;
}

int main(int argc, char **argv)
{
    if (argc != 2 && argc != 4) {
        fputs("usage: example RECORDING [RULES PROGRAM]\n", stderr);
        return 2;
    }
    int status = report(argv[1]);
    return status == 0 && argc == 4 ? check_rules(argv[2], argv[3], argv[1]) : status;
}
