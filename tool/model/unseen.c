#include "model/unseen.h"

#include <Zydis/Zydis.h>

#include "model/programs.h"
#include "runtime/arena.h"

enum {
    MOST_NAMED = 8,
    LONGEST_FUNCTION = 1 << 20,
};

typedef struct {
    GString *text;
    size_t count;
} List;

static void add_name(List *list, const char *name)
{
    if (list->count++ < MOST_NAMED)
        g_string_append_printf(list->text, "%s%s", list->text->len ? ", " : "", name);
}

static const char *spell(List *list)
{
    if (list->count > MOST_NAMED)
        g_string_append_printf(list->text, " and %zu more", list->count - MOST_NAMED);
    return list->text->str;
}

/* The compiler turns every atomic that it knows of into a call, so one that is left came from elsewhere. */
static bool has_atomic_instruction(const HmImage *image, const HmSymbol *function,
                                   const ZydisDecoder *decoder)
{
    enum {
        REGISTER_OPERAND = 3
    };
    g_autofree uint8_t *code = g_malloc(MIN(function->size, LONGEST_FUNCTION));
    size_t size = hm_image_read(image, function->address, code, MIN(function->size, LONGEST_FUNCTION));
    ZydisDecodedInstruction instruction;
    for (size_t at = 0; at < size && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(decoder, NULL, code + at,
                                                                                size - at, &instruction));
         at += instruction.length)
        if (instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
            (instruction.mnemonic == ZYDIS_MNEMONIC_XCHG && instruction.attributes & ZYDIS_ATTRIB_HAS_MODRM &&
             instruction.raw.modrm.mod != REGISTER_OPERAND))
            return true;
    return false;
}

static void find_assembly(HmImage *image, List *functions)
{
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    HmSymbol unused;
    hm_image_function(image, image->start, &unused);
    for (size_t i = 0; image->functions && i < hm_symbols_count(image->functions); i++) {
        const HmSymbol *function = hm_symbols_get(image->functions, i);
        if (has_atomic_instruction(image, function, &decoder)) {
            g_autofree char *name = hm_demangle(function->name);
            add_name(functions, name);
        }
    }
}

void hm_note_unseen(HmJournal *journal, const HmImages *images)
{
    g_autoptr(GString) library_names = g_string_new(NULL), function_names = g_string_new(NULL);
    List libraries = {library_names, 0}, functions = {function_names, 0};
    for (uint32_t id = 1; hm_catalog_binary(hm_program_catalog(journal->program), id); id++) {
        HmImage *image = hm_images_get(images, id);
        g_autofree char *name = image ? g_path_get_basename(image->file->name) : NULL;
        if (image && hm_file_is_built_for_model(image->file))
            find_assembly(image, &functions);
        else if (image && !g_str_equal(name, HM_RUNTIME_NAME) && !g_str_has_prefix(name, "ld-"))
            add_name(&libraries, name);
    }
    HmEventSink sink = hm_journal_sink(journal);
    hm_emit_note(&sink,
                 "Not seen: inline assembly, the kernel, and code that is not instrumented%s%s. Calls to "
                 "libc's locks, memcpy and memset are seen.",
                 libraries.count ? ", in " : "", spell(&libraries));
    if (functions.count)
        hm_journal_note(journal,
                        "Atomic instructions in %s are not seen: they are inline assembly, or were not "
                        "compiled with hitmap cc. Their contention is missing from the counts.",
                        spell(&functions));
}
