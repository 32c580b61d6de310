/* A decoded site as text, for tests to compare. */
#pragma once

#include <glib.h>

#include "isa/isa.h"

/* Each access as "role direction size address". */
static inline char *site_text(const HmSite *site, uint64_t stop_address, const HmRegisters *registers)
{
    static const char *const roles[] = {"stalled", "unfenced", "pending", "nearby"};
    GString *text = g_string_new(NULL);
    for (const HmOperand *operand = site->operands; operand < site->operands + site->count; operand++) {
        g_string_append_printf(text, "%s%s %s%s%s %u ", text->len ? ", " : "", roles[operand->role],
                               operand->flags & HM_READ ? "r" : "", operand->flags & HM_WRITE ? "w" : "",
                               operand->flags & HM_ATOMIC ? "a" : "", operand->size);
        if (operand->flags & HM_UNPLACED)
            g_string_append_c(text, '?');
        else
            g_string_append_printf(text, "%" G_GINT64_MODIFIER "x",
                                   hm_operand_address(operand, stop_address, registers));
    }
    return g_string_free(text, FALSE);
}
