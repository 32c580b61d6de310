#include "isa/nearest.h"

/* An access of unknown extent may have touched any watch that it can reach. */
static bool may_touch(const HmOperand *operand, uint64_t address, const HmWatchEvent *watch)
{
    if (!(operand->flags & watch->flags))
        return false;
    return operand->flags & HM_UNPLACED || (address < watch->address + watch->size &&
                                            (!operand->size || watch->address < address + operand->size));
}

/* An instruction that the decoder does not know reads, unless a watch for writes says otherwise. */
static HmOperand sum_up(const HmTrapReport *report)
{
    if (report->site->count == 1)
        return report->site->operands[0];
    HmOperand any = {.flags = HM_UNPLACED, .base = HM_NO_REGISTER, .index = HM_NO_REGISTER};
    any.flags |= report->watches[report->slot].flags & HM_READ ? HM_READ : HM_WRITE;
    return any;
}

static uint32_t find_touched(const HmTrapReport *report, const HmOperand *operand, uint64_t address,
                             HmAccess accesses[HM_MAX_WATCHES])
{
    uint32_t flags = operand->flags & (HM_READ | HM_WRITE | HM_ATOMIC | HM_EXCLUSIVE), touched = 0;
    bool is_exact = operand->size && !(operand->flags & HM_UNPLACED);
    for (uint32_t slot = 0; slot < report->watch_count; slot++) {
        const HmWatchEvent *watch = &report->watches[slot];
        touched |= (uint32_t)may_touch(operand, address, watch) << slot;
        accesses[slot] =
            is_exact ? (HmAccess){.address = address, .size = operand->size, .flags = flags}
                     : (HmAccess){.address = watch->address, .flags = flags | HM_UNPLACED | HM_MASKED};
    }
    return touched;
}

uint32_t hm_share_out_trap(HmTrapTally *tally, const HmTrapReport *report, HmAccess accesses[HM_MAX_WATCHES])
{
    if (tally->is_blind)
        return 0;
    HmOperand operand = sum_up(report);
    uint64_t address = hm_operand_address(&operand, report->stop_address, report->registers);
    uint32_t own = 1U << report->slot, touched = 0;
    bool is_echo =
        tally->unreported & own && tally->stop_address == report->stop_address && tally->address == address;
    if (!is_echo)
        tally->unreported = touched = find_touched(report, &operand, address, accesses);
    tally->unreported &= ~own;
    tally->stop_address = report->stop_address;
    tally->address = address;

    for (uint32_t slot = 0; slot < report->watch_count; slot++)
        tally->given[slot] += touched >> slot & 1;
    uint32_t budget = report->watches[report->slot].budget;
    tally->is_blind = ++tally->reported[report->slot] >= budget && tally->given[report->slot] < budget;
    return touched;
}
