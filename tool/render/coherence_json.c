#include "render/coherence.h"

// clang-format off
json_object *hm_coherence_to_json(const HmCoherence *counts)
{
    return !counts ? NULL : HM_JSON_OBJECT(
        {"loads", hm_json_count(counts->loads)},
        {"stores", hm_json_count(counts->stores)},
        {"silent_stores", hm_json_count(counts->silent_stores)},
        {"transfers", hm_json_count(hm_coherence_transfers(counts))},
        {"remote_transfers", hm_json_count(hm_coherence_transfers_by(counts, true))},
        {"queued_transfers", hm_json_count(counts->transfers_queued)},
        {"hitm", hm_json_count(hm_coherence_misses(counts, HM_MISS_MODIFIED))},
        {"remote_hitm", hm_json_count(counts->misses[HM_MISS_MODIFIED][true])},
        {"invalidations", hm_json_count(hm_coherence_invalidations(counts))},
        {"remote_invalidations", hm_json_count(counts->invalidations[true])},
        {"clean_fills", hm_json_count(hm_coherence_misses(counts, HM_MISS_CLEAN))},
        {"remote_clean_fills", hm_json_count(counts->misses[HM_MISS_CLEAN][true])},
        {"estimated_stall_cycles", hm_json_count(hm_coherence_stall_cycles(counts))},
    );
}

static json_object *describe_scans(const void *element)
{
    const HmArrayScans *scans = element;
    return HM_JSON_OBJECT(
        {"array", hm_json_text(scans->array)},
        {"scans", hm_json_count(scans->scans)},
        {"elements", hm_json_count(scans->elements)},
        {"lines", hm_json_count(scans->lines)},
    );
}

static json_object *describe_silent_stores(const void *element)
{
    const HmSilentStores *stores = element;
    return HM_JSON_OBJECT(
        {"field", hm_json_text(stores->field)},
        {"function", hm_json_text(stores->function)},
        {"file", hm_json_text(stores->file)},
        {"line", stores->file ? hm_json_count(stores->source_line) : NULL},
        {"stores", hm_json_count(stores->stores)},
        {"silent_stores", hm_json_count(stores->silent_stores)},
        {"transfers", hm_json_count(stores->transfers)},
    );
}

static json_object *describe_types(const char *one_to_a_line)
{
    json_object *list = json_object_new_array();
    g_auto(GStrv) types = g_strsplit(one_to_a_line ?: "", "\n", -1);
    for (char **type = types; *type; type++)
        json_object_array_add(list, hm_json_text(*type));
    return list;
}

static json_object *describe_data(const void *element)
{
    const HmDataTransfers *data = element;
    return HM_JSON_OBJECT(
        {"object", hm_json_text(data->object)},
        {"within", describe_types(data->within)},
        {"type", hm_json_text(data->type)},
        {"field", hm_json_text(data->field)},
        {"transfers", hm_json_count(data->transfers)},
    );
}

json_object *hm_model_to_json(const HmModelFigures *figures)
{
    return !figures ? NULL : HM_JSON_OBJECT(
        {"cores", figures->machine.cores ? hm_json_count(figures->machine.cores) : NULL},
        {"sockets", hm_json_count(figures->machine.sockets)},
        {"accesses", hm_json_count(figures->accesses)},
        {"busiest_line_transfers", hm_json_count(figures->busiest)},
        {"scans", hm_json_list(figures->scans, describe_scans)},
        {"silent_stores", hm_json_list(figures->silent, describe_silent_stores)},
        {"data", hm_json_list(figures->data, describe_data)},
    );
}
// clang-format on
