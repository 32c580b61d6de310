#include "xid_generator.h"

bool xid_generator_init(const XidGenerator *generator, Xid latest_completed)
{
    Xid first = xid_after(latest_completed);
    *generator->range = (XidRange){.next = first, .limit = first + generator->log->size};
    return rwlock_init(generator->lock.shared);
}

static bool make_room(const XidGenerator *generator, Xid horizon)
{
    XidRange *range = generator->range;
    if (range->next < range->limit)
        return true;

    Xid new_limit = horizon + generator->log->size;
    if (range->next >= new_limit)
        return false;
    table_settle_versions(generator->table);
    range->limit = new_limit;
    return true;
}

Xid xid_generator_assign(const XidGenerator *generator, unsigned backend, Xid horizon)
{
    Xid xid = XID_NONE;

    rwlock_acquire_exclusive(generator->lock);
    if (make_room(generator, horizon)) {
        xid = generator->range->next;
        generator->range->next = xid_after(xid);
        commit_log_set(generator->log, xid, XID_IN_PROGRESS);
        proc_array_advertise_xid(generator->procs, backend, xid);
    }
    rwlock_release_exclusive(generator->lock);
    return xid;
}
