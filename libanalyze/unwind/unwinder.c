#include "unwind/unwinder.h"

#include <string.h>

#include "base/order.h"
#include "unwind/frame_rule.h"

typedef struct {
    uint64_t function, entry;
} Entry;

typedef struct {
    bool tried;
    HmUnwindTables tables;
    GArray *index; /* Entry, by function; only where the file has none */
} Binary;

typedef struct {
    bool tried;
    HmFrameRule rule;
} Instruction;

struct HmUnwinder {
    HmImages *images;
    HmMap *binaries;     /* by id */
    HmMap *instructions; /* by binary and address */
    uint32_t callers[HM_MAX_CALLERS];
};

static void clear_binary(void *data)
{
    g_clear_pointer(&((Binary *)data)->index, g_array_unref);
}

HmUnwinder *hm_unwinder_new(HmImages *images)
{
    HmUnwinder *unwinder = g_new(HmUnwinder, 1);
    *unwinder = (HmUnwinder){.images = images,
                             .binaries = hm_map_new(sizeof(Binary), clear_binary),
                             .instructions = hm_map_new(sizeof(Instruction), NULL)};
    return unwinder;
}

void hm_unwinder_free(HmUnwinder *unwinder)
{
    hm_map_free(unwinder->binaries);
    hm_map_free(unwinder->instructions);
    g_free(unwinder);
}

/* The segment that holds the tables may hold all the code before them, so it is read only from them on. */
static HmUnwindTables read_tables(const HmImage *image)
{
    const GElf_Phdr *index = hm_image_segment(image, PT_GNU_EH_FRAME);
    int32_t distance; /* from itself to .eh_frame */
    if (!index || hm_image_read(image, index->p_vaddr + 4, &distance, sizeof distance) != sizeof distance)
        return (HmUnwindTables){0};
    uint64_t start = MIN(index->p_vaddr, index->p_vaddr + 4 + distance);
    for (size_t i = 0; i < image->segments->len; i++) {
        const GElf_Phdr *load = &g_array_index(image->segments, GElf_Phdr, i);
        uint64_t offset = start - load->p_vaddr;
        const Elf_Data *data = load->p_type == PT_LOAD && offset < load->p_filesz
                                   ? elf_getdata_rawchunk(image->file->elf, load->p_offset + offset,
                                                          load->p_filesz - offset, ELF_T_BYTE)
                                   : NULL;
        if (data)
            return (HmUnwindTables){data->d_buf, data->d_size, start, index->p_vaddr};
    }
    return (HmUnwindTables){0};
}

static int compare_entries(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    return HM_ASCENDING(a->function, b->function) ?: HM_ASCENDING(a->entry, b->entry);
}

static Binary read_binary(const HmImage *image)
{
    Binary binary = {.tried = true, .tables = read_tables(image)};
    GElf_Shdr header;
    const Elf_Data *data =
        binary.tables.size ? NULL : elf_rawdata(hm_elf_file_section(image->file, ".eh_frame", &header), NULL);
    if (!data || !data->d_buf)
        return binary;
    binary.tables = (HmUnwindTables){data->d_buf, data->d_size, header.sh_addr, 0};
    binary.index = g_array_new(FALSE, FALSE, sizeof(Entry));
    Entry found = {.entry = header.sh_addr};
    for (uint64_t next = found.entry; hm_frame_next_entry(&binary.tables, &next, &found.function);
         found.entry = next)
        if (found.function)
            g_array_append_val(binary.index, found);
    g_array_sort(binary.index, compare_entries);
    return binary;
}

/* Go keeps the return address at the bottom of the frame, unless the call has pushed it above. */
static HmFrameRule go_rule(const HmIsa *isa, uint32_t size)
{
    if (isa->link_register != HM_NO_REGISTER)
        return (HmFrameRule){HM_FRAME_FROM_SP, size, 0, size};
    return (HmFrameRule){HM_FRAME_FROM_SP, size + sizeof(uint64_t), 0, sizeof(uint64_t)};
}

static HmFrameRule rule_at(HmUnwinder *unwinder, const HmIsa *isa, const HmLocation *at)
{
    Instruction *known = hm_map_get(unwinder->instructions, (HmKey){at->binary, at->address});
    if (known->tried)
        return known->rule;
    Binary *binary = hm_map_get(unwinder->binaries, (HmKey){0, at->binary});
    if (!binary->tried)
        *binary = read_binary(at->image);
    const Entry *found = binary->index ? hm_last_starting_by(binary->index, at->address) : NULL;
    *known = (Instruction){true, found ? hm_frame_rule_in(&binary->tables, found->entry, at->address)
                                       : hm_frame_rule(&binary->tables, at->address)};
    uint32_t size;
    if (known->rule.base == HM_FRAME_UNKNOWN && at->image->go_table &&
        hm_go_table_frame_size(at->image->go_table, at->address, &size))
        known->rule = go_rule(isa, size);
    return known->rule;
}

static bool read_word(const HmStoppedThread *thread, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - thread->registers->value[thread->isa->stack_pointer];
    if (offset >= thread->stack_size || thread->stack_size - offset < sizeof *word)
        return false;
    memcpy(word, thread->stack + offset, sizeof *word);
    return true;
}

HmStack hm_unwind(HmUnwinder *unwinder, const HmProcess *process, const HmStoppedThread *thread)
{
    const HmIsa *isa = thread->isa;
    const uint64_t *registers = thread->registers->value;
    HmStack stack = {0, unwinder->callers};
    uint64_t sp = registers[isa->stack_pointer], fp = registers[isa->frame_pointer], return_address;
    HmLocation at = hm_images_locate(unwinder->images, process, thread->ip);
    while (at.image && stack.depth < HM_MAX_CALLERS) {
        HmFrameRule rule = rule_at(unwinder, isa, &at);
        uint64_t callers_sp = (rule.base == HM_FRAME_FROM_FP ? fp : sp) + rule.size;
        if (rule.base < HM_FRAME_FROM_SP)
            break;
        /* Only the innermost function can have its return address in the link register. */
        if (!rule.saved_return && !stack.depth && isa->link_register != HM_NO_REGISTER)
            return_address = registers[isa->link_register];
        else if (!rule.saved_return || callers_sp <= sp ||
                 !read_word(thread, callers_sp - rule.saved_return, &return_address))
            break;
        /* An epilogue that has popped it is still said to keep it, below the stack pointer. */
        if (rule.saved_fp)
            read_word(thread, callers_sp - rule.saved_fp, &fp);
        sp = callers_sp;
        /* A word that points at no code is the program's data, and must not reach the recording. */
        at = hm_images_locate(unwinder->images, process, hm_isa_return_address(isa, return_address) - 1);
        if (at.image)
            unwinder->callers[stack.depth++] = hm_images_call(unwinder->images, &at);
    }
    return stack;
}
