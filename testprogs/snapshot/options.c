#include "options.h"

#include "flags.h"

#include <err.h>
#include <stdio.h>

enum {
    ROW_COUNT = 4096,
    PAGE_COUNT = ROW_COUNT / ROWS_PER_PAGE,
};

typedef enum {
    LAYOUT,
    BACKEND_BYTES,
    SLOT_OFFSET,
    IDLE,
    REDUNDANT_CLEAR,
    SNAPSHOT_REUSE,
    COUNTERS,
    LOCK,
    OLD_SNAPSHOT,
    OLD_SNAPSHOT_MS,
    BUFFERS,
    EVICTION,
    XID_LOOKUP,
    WORKLOAD,
    WRITE_PERCENT,
    KEYS,
    ZIPF_EXPONENT,
    SAVEPOINTS,
    ROUND_TRIPS,
    CLIENTS,
    PROCESSES,
    SECONDS,
    TRANSACTIONS,
    SEED,
    HELP,
    FLAG_COUNT
} FlagId;

/* Choices are in the order of their enums. */
/* clang-format off */
static const Flag flags[FLAG_COUNT] = {
    [LAYOUT] = {"layout", FLAG_CHOICE, "packed|align16|line64|line128|merged|dense", "packed",
                .help = "how the proc array's slots lie"},
    [BACKEND_BYTES] = {"backend-size", FLAG_CHOICE, "816|848", "816",
                       .help = "bytes in each backend's large struct"},
    [SLOT_OFFSET] = {"slot-offset", FLAG_WHOLE, "BYTES", "0",
                     "from a line boundary to the array; a multiple of 4", 0, ISOLATION - 4},
    [IDLE] = {"idle", FLAG_WHOLE, "N", "0", "connections that hold a slot and run nothing", 0, 10000},
    [REDUNDANT_CLEAR] = {"redundant-clear", FLAG_CHOICE, "off|on", "on",
                         .help = "clear xmin at commit even if it is clear"},
    [SNAPSHOT_REUSE] = {"snapshot-reuse", FLAG_CHOICE, "off|on",
                        .help = "skip the scan if nothing has ended (default on only if dense)"},
    [COUNTERS] = {"counters", FLAG_CHOICE, "packed|padded", "packed",
                  .help = "backends' statistics side by side, or apart"},
    [LOCK] = {"lock", FLAG_CHOICE, "atomic|spinlock", "atomic", .help = "what shared locks are built on"},
    [OLD_SNAPSHOT] = {"old-snapshot", FLAG_CHOICE, "off|on|fast", "off",
                      .help = "the old-snapshot threshold, and its fast path"},
    [OLD_SNAPSHOT_MS] = {"old-snapshot-ms", FLAG_WHOLE, "N", "1000",
                         "the age at which a snapshot may be given up", 1, 86400000},
    [BUFFERS] = {"buffers", FLAG_WHOLE, "N", NULL,
                 "reach the 1024 pages through a pool of fewer buffers", 1, PAGE_COUNT - 1},
    [EVICTION] = {"eviction", FLAG_CHOICE, "spinlock|atomic|reclaimer", "spinlock",
                  .help = "how the pool's clock sweep is run"},
    [XID_LOOKUP] = {"xid-lookup", FLAG_CHOICE, "linear|sort|hash", "linear",
                    .help = "how a snapshot's running xids are searched"},
    [WORKLOAD] = {"workload", FLAG_CHOICE, "ro|rw|mixed", "ro",
                  .help = "lookups, transfers, or one transfer in ten"},
    [WRITE_PERCENT] = {"write-percent", FLAG_NUMBER, "P", NULL, "any other share of transfers", 0, 100},
    [KEYS] = {"keys", FLAG_CHOICE, "uniform|zipfian", "uniform", .help = "how rows are picked"},
    [ZIPF_EXPONENT] = {"zipf-exponent", FLAG_POSITIVE, "S", "0.99", "the skew of Zipfian keys", 0, 10},
    [SAVEPOINTS] = {"savepoints", FLAG_SWITCH, "", .help = "make a transfer's second write a subtransaction"},
    [ROUND_TRIPS] = {"round-trips", FLAG_SWITCH, "", .help = "give up the CPU between a transfer's writes"},
    [CLIENTS] = {"clients", FLAG_WHOLE, "N", "2", "number of backends, 1 to 1024", 1, 1024},
    [PROCESSES] = {"processes", FLAG_SWITCH, "", .help = "run backends as processes, not threads"},
    [SECONDS] = {"seconds", FLAG_POSITIVE, "S", "2", "stop after this long", 0, 1000000000},
    [TRANSACTIONS] = {"transactions", FLAG_WHOLE, "N", NULL, "stop after N commits in all", 1, UINT64_MAX},
    [SEED] = {"seed", FLAG_WHOLE, "N", "1", "seed for the choice of transactions and rows", 0, UINT64_MAX},
    [HELP] = {"help", FLAG_SWITCH, "", .help = "print this text"},
};
/* clang-format on */

void options_print_help(void)
{
    puts("Usage: snapshot-engine [OPTION]...\n"
         "Runs transactions against a small MVCC store and prints their rate.\n");
    flags_print_help(flags, FLAG_COUNT);
}

static double write_percent_of(const FlagValue *values)
{
    static const double by_workload[] = {0, 100, 10};
    return values[WRITE_PERCENT].given ? values[WRITE_PERCENT].number : by_workload[values[WORKLOAD].whole];
}

/* A flag that adjusts something which is off is refused too, or an experiment would compare a run with
 * itself. */
static bool check_mix(const FlagValue *values)
{
    static const FlagId rivals[][2] = {{SECONDS, TRANSACTIONS}, {WORKLOAD, WRITE_PERCENT}};
    for (size_t i = 0; i < sizeof(rivals) / sizeof(rivals[0]); i++) {
        if (values[rivals[i][0]].given && values[rivals[i][1]].given) {
            warnx("give --%s or --%s, not both", flags[rivals[i][0]].name, flags[rivals[i][1]].name);
            return false;
        }
    }

    const char *transfers = "transfers, from --workload or --write-percent";
    const struct {
        FlagId flag;
        bool met;
        const char *need;
    } needs[] = {
        {SLOT_OFFSET, values[SLOT_OFFSET].whole % _Alignof(ProcSlot) == 0, "a multiple of 4"},
        {OLD_SNAPSHOT_MS, values[OLD_SNAPSHOT].whole != OLD_SNAPSHOT_OFF, "--old-snapshot on or fast"},
        {EVICTION, values[BUFFERS].given, "--buffers"},
        {ZIPF_EXPONENT, values[KEYS].whole != 0, "--keys zipfian"},
        {SAVEPOINTS, write_percent_of(values) > 0, transfers},
        {ROUND_TRIPS, write_percent_of(values) > 0, transfers},
    };
    for (size_t i = 0; i < sizeof(needs) / sizeof(needs[0]); i++) {
        if (values[needs[i].flag].given && !needs[i].met) {
            warnx("--%s needs %s", flags[needs[i].flag].name, needs[i].need);
            return false;
        }
    }
    return true;
}

static EngineConfig engine_config_of(const FlagValue *values)
{
    return (EngineConfig){
        .slot_layout = values[LAYOUT].whole,
        .slot_offset = values[SLOT_OFFSET].whole,
        .grown_backends = values[BACKEND_BYTES].whole,
        .reuses_snapshots =
            values[SNAPSHOT_REUSE].given ? values[SNAPSHOT_REUSE].whole : values[LAYOUT].whole == SLOTS_DENSE,
        .skips_redundant_clear = !values[REDUNDANT_CLEAR].whole,
        .counter_layout = values[COUNTERS].whole,
        .lock_kind = values[LOCK].whole,
        .old_snapshot = values[OLD_SNAPSHOT].whole,
        .old_snapshot_milliseconds = values[OLD_SNAPSHOT_MS].whole,
        .buffer_count = values[BUFFERS].whole,
        .eviction = values[EVICTION].whole,
        .xid_lookup = values[XID_LOOKUP].whole,
        .idle_count = values[IDLE].whole,
        .backend_count = values[CLIENTS].whole,
        .processes = values[PROCESSES].given,
        .row_count = ROW_COUNT,
        .initial_value = 1000,
        .commit_log_size = 1 << 20,
        .latest_completed = XID_INITIAL_LOAD,
    };
}

bool options_parse(Options *options, int argc, char **argv)
{
    FlagValue values[FLAG_COUNT];
    if (!flags_parse(flags, values, FLAG_COUNT, argc, argv) || !check_mix(values))
        return false;

    *options = (Options){
        .engine = engine_config_of(values),
        .workload = {.write_percent = write_percent_of(values),
                     .savepoints = values[SAVEPOINTS].given,
                     .round_trips = values[ROUND_TRIPS].given,
                     .transactions = values[TRANSACTIONS].whole,
                     .seed = values[SEED].whole},
        .zipf_exponent = values[KEYS].whole ? values[ZIPF_EXPONENT].number : 0,
        .seconds = values[TRANSACTIONS].given ? 0 : values[SECONDS].number,
        .wants_help = values[HELP].given,
    };
    return true;
}
