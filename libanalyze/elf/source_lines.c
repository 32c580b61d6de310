#include "elf/source_lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <string.h>

#include "base/order.h"
#include "elf/vetting.h"

typedef struct {
    uint64_t start, end;
    Dwarf_Die unit;
} UnitRange;

struct HmSourceLines {
    Dwarf *dwarf;
    GArray
        *ranges; /* UnitRange, by start. libdw's own lookup needs .debug_aranges, which clang leaves out. */
};

static int compare_ranges(const void *left, const void *right)
{
    const UnitRange *a = left, *b = right;
    return HM_ASCENDING(a->start, b->start) ?: HM_ASCENDING(a->end, b->end);
}

HmSourceLines *hm_source_lines_open(const HmElfFile *file)
{
    Dwarf *dwarf = hm_elf_file_dwarf_is_safe(file) ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
    if (!dwarf)
        return NULL;
    HmSourceLines *lines = g_new(HmSourceLines, 1);
    *lines = (HmSourceLines){dwarf, g_array_new(FALSE, FALSE, sizeof(UnitRange))};

    UnitRange range;
    for (Dwarf_CU *unit = NULL; dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &range.unit, NULL) == 0;) {
        Dwarf_Addr base;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&range.unit, at, &base, &range.start, &range.end)) > 0;)
            g_array_append_val(lines->ranges, range);
    }
    g_array_sort(lines->ranges, compare_ranges);
    return lines;
}

void hm_source_lines_free(HmSourceLines *lines)
{
    if (!lines)
        return;
    dwarf_end(lines->dwarf);
    g_array_unref(lines->ranges);
    g_free(lines);
}

static bool is_system_header(const char *file)
{
    static const char *const folders[] = {"/rustc/", "/usr/src/rustc-", "/usr/lib/go", "/usr/share/go-",
                                          "/usr/local/go/"};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (g_str_has_prefix(file, folders[i]))
            return true;
    return g_str_has_prefix(file, "/usr/") && strstr(file, "/include/");
}

typedef struct {
    Dwarf_Files *files;
    uint64_t address;
    HmFunctionFilter *passed_over;
    const char *file; /* of the last call made from the user's own code */
    uint32_t line;
    bool stopped; /* that call was of a function to pass over */
} Descent;

/* Goes down the scopes that hold the address. */
static void find_inlined_call(Dwarf_Die *scope, Descent *descent, int depth_left)
{
    Dwarf_Die child;
    for (int end = !depth_left || dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag != DW_TAG_namespace && dwarf_haspc(&child, descent->address) != 1)
            continue;
        Dwarf_Attribute attribute;
        Dwarf_Word file_index, number;
        if (tag == DW_TAG_inlined_subroutine &&
            dwarf_formudata(dwarf_attr(&child, DW_AT_call_file, &attribute), &file_index) == 0 &&
            dwarf_formudata(dwarf_attr(&child, DW_AT_call_line, &attribute), &number) == 0) {
            const char *caller = dwarf_filesrc(descent->files, file_index, NULL, NULL);
            if (caller && !is_system_header(caller)) {
                descent->file = caller;
                descent->line = number;
                descent->stopped = descent->passed_over && descent->passed_over(dwarf_diename(&child) ?: "");
            }
        }
        if (!descent->stopped)
            find_inlined_call(&child, descent, depth_left - 1);
    }
}

enum {
    MAX_SCOPE_DEPTH = 64
};

bool hm_source_lines_find(HmSourceLines *lines, uint64_t address, HmFunctionFilter *passed_over,
                          const char **file, uint32_t *line)
{
    const UnitRange *range = hm_last_starting_by(lines->ranges, address);
    if (!range || address >= range->end)
        return false;
    Dwarf_Die unit = range->unit;
    Dwarf_Line *row = dwarf_getsrc_die(&unit, address);
    int number;
    if (!row || dwarf_lineno(row, &number) != 0 || number <= 0 || !(*file = dwarf_linesrc(row, NULL, NULL)))
        return false;
    *line = number;

    Descent descent = {.address = address, .passed_over = passed_over};
    if ((passed_over || is_system_header(*file)) && dwarf_getsrcfiles(&unit, &descent.files, NULL) == 0)
        find_inlined_call(&unit, &descent, MAX_SCOPE_DEPTH);
    if (descent.file && (descent.stopped || is_system_header(*file))) {
        *file = descent.file;
        *line = descent.line;
    }
    return true;
}
