#include "render/memory_json.h"

static json_object *describe_levels(const HmMemory *memory)
{
    json_object *levels = json_object_new_object();
    for (HmLevel level = 0; level < HM_LEVEL_COUNT; level++)
        json_object_object_add(levels, hm_level_name(level), hm_json_count(memory->levels[level]));
    return levels;
}

static json_object *describe_latency(HmLatency latency)
{
    return latency.samples ? hm_json_fraction(hm_latency_mean(latency)) : NULL;
}

static json_object *list_cpus(const HmMemory *memory)
{
    json_object *cpus = memory->cpu_count ? json_object_new_array() : NULL;
    for (size_t i = 0; i < memory->cpu_count; i++)
        json_object_array_add(cpus, hm_json_count(memory->cpus[i].cpu));
    return cpus;
}

static json_object *list_nodes(const HmMemory *memory)
{
    json_object *nodes = hm_memory_node_count(memory) ? json_object_new_array() : NULL;
    for (size_t i = 0; i < memory->cpu_count && memory->cpus[i].node != HM_NO_NODE; i++)
        if (i == 0 || memory->cpus[i].node != memory->cpus[i - 1].node)
            json_object_array_add(nodes, hm_json_count(memory->cpus[i].node));
    return nodes;
}

json_object *hm_memory_to_json(const HmMemory *memory)
{
    if (!memory)
        return NULL;
    const uint64_t *counts = memory->counts;
    // clang-format off
    return HM_JSON_OBJECT(
        {"loads", hm_json_count(counts[HM_COUNT_LOADS])},
        {"stores", hm_json_count(counts[HM_COUNT_STORES])},
        {"local_hitm", hm_json_count(counts[HM_COUNT_LOCAL_HITM])},
        {"remote_hitm", hm_json_count(counts[HM_COUNT_REMOTE_HITM])},
        {"local_peer", hm_json_count(counts[HM_COUNT_LOCAL_PEER])},
        {"remote_peer", hm_json_count(counts[HM_COUNT_REMOTE_PEER])},
        {"locked", hm_json_count(counts[HM_COUNT_LOCKED])},
        {"store_l1_hits", hm_json_count(counts[HM_COUNT_STORE_L1_HITS])},
        {"store_l1_misses", hm_json_count(counts[HM_COUNT_STORE_L1_MISSES])},
        {"blocked_by_data", hm_json_count(counts[HM_COUNT_BLOCKED_BY_DATA])},
        {"blocked_by_address", hm_json_count(counts[HM_COUNT_BLOCKED_BY_ADDRESS])},
        {"levels", describe_levels(memory)},
        {"load_cycles", describe_latency(memory->latencies[HM_LATENCY_LOAD])},
        {"local_hitm_cycles", describe_latency(memory->latencies[HM_LATENCY_LOCAL_HITM])},
        {"remote_hitm_cycles", describe_latency(memory->latencies[HM_LATENCY_REMOTE_HITM])},
        {"peer_cycles", describe_latency(memory->latencies[HM_LATENCY_PEER])},
        {"cpus", list_cpus(memory)},
        {"nodes", list_nodes(memory)},
    );
    // clang-format on
}
