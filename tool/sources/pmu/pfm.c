#include "sources/pmu/pfm.h"

#include <perfmon/pfmlib_perf_event.h>

const char *hm_pfm_encode(const char *name, HmEventCode *code)
{
    struct perf_event_attr attributes = {.size = sizeof attributes};
    pfm_perf_encode_arg_t request = {.attr = &attributes, .size = sizeof request};
    int result = pfm_initialize();
    if (result == PFM_SUCCESS)
        result = pfm_get_os_event_encoding(name, PFM_PLM3, PFM_OS_PERF_EVENT_EXT, &request);
    /* The library has the last two under the names that they share a place with. */
    *code = (HmEventCode){attributes.type, {attributes.config, attributes.bp_addr, attributes.bp_len}};
    return result == PFM_SUCCESS ? NULL : pfm_strerror(result);
}
