/* Gives each allocation that the library of `record --heap` logs its place in the trace. */
#include "inject/model/emit.h"

HM_EXPORT void __hitmap_model_heap(uint64_t stamp);

void __hitmap_model_heap(uint64_t stamp)
{
    HmSlot *self = hm_self;
    if (!self || self->in_runtime)
        return;
    self->in_runtime = true;
    atomic_signal_fence(memory_order_seq_cst);
    hm_settle_store();
    hm_tell(self, (HmMessage){.kind = HM_MESSAGE_HEAP, .start = stamp}, NULL);
    atomic_signal_fence(memory_order_seq_cst);
    self->in_runtime = false;
}
