"""What a report makes of hardware samples: perf c2c's content, verdicts, and names."""

import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from perf_data import L1_LOAD, LOCAL_HITM, LOCKED_HITM, REMOTE_HITM, STORE, STORE_MISS, USER, Event, PerfData
from support import assert_refused, compile_c, fields_of, hitmap, json_report

EVENT = Event()
BASE = 0x7f0000000000
HIT, MISS, L1, L2, L3, RAM, REMOTE_CACHE = 2, 4, 8, 0x20, 0x40, 0x80, 0x400
HITM, PEER, FORWARD = 0x10 << 19, 2 << 38, 1 << 38


def source(levels=0, snoop=0, number=0, remote=0, hops=0, operation=2):
    return operation | levels << 5 | snoop | number << 33 | remote << 37 | hops << 43


LOCAL_PEER, REMOTE_PEER = source(HIT | L2, PEER), source(REMOTE_CACHE, PEER, 0xb, 1)


def write(records, **header):
    mapping = EVENT.mapping(BASE, 1 << 20, "/dev/zero (deleted)", "rw-s", inode=7)
    return PerfData([EVENT], **header).write("perf.data", [mapping, *records])


def samples(count, data_source, offset, thread=0, **more):
    return [EVENT.sample(data_source, BASE + offset, **{"tid": 100 + thread, "cpu": thread, **more})] * count


def counted(memory):
    return {key: value for key, value in {**memory, **memory["levels"]}.items() if isinstance(value, int) and value}


@pytest.mark.parametrize("data_source, expected", [
    (LOCAL_HITM, "loads local_hitm other_core"),
    (LOCKED_HITM, "loads local_hitm other_core locked"),
    (REMOTE_HITM, "loads remote_hitm other_core"),  # perf counts it as remote memory too
    (source(HIT | L3 | REMOTE_CACHE, HITM), "loads local_hitm other_core"),  # Zen 2, which perf counts twice
    (0x629800842, "loads local_hitm other_core"),  # Zen 4, in one core complex
    (0x83629808042, "loads local_hitm other_core"),  # Zen 4, across them, which perf calls remote
    (source(HIT | REMOTE_CACHE, HITM, 0xb, 1, hops=3), "loads remote_hitm other_core"),
    (source(HIT, HITM, 2, 1, hops=1), "loads local_hitm other_core"),  # POWER, which perf drops
    (source(MISS | L3, HITM, 3), "loads local_hitm other_core"),  # Lion Cove, which perf drops
    (source(HIT | L3, HITM, 3, operation=4), "stores local_hitm store_l1_misses"),  # Sapphire Rapids, likewise
    (LOCAL_PEER, "loads local_peer other_core"),
    (REMOTE_PEER, "loads remote_peer other_core"),
    (source(HIT | L3, FORWARD), "loads l3"),
    (L1_LOAD, "loads l1"),
    (L1_LOAD | 2 << 40, "loads l1 blocked_by_data"),
    (source(number=0xc), "loads fill_buffer"),
    (source(HIT | RAM), "loads local_memory"),
    (source(HIT, number=0xd, remote=1), "loads remote_memory"),
    (source(MISS | L3), "loads unknown"),
    (STORE, "stores store_l1_hits"),
    (STORE_MISS, "stores store_l1_misses"),
])
def test_each_sample_is_counted_once(data_source, expected):
    totals = json_report(write(samples(1, data_source, 0)))["totals"]
    assert counted(totals["memory"]) == dict.fromkeys(expected.split(), 1)
    assert totals["hitm"] == ("hitm" in expected)


def test_a_line_and_its_offsets_have_counts_latencies_cpus_and_nodes():
    write(samples(3, LOCAL_HITM, 0, 0, latency=100) + samples(1, L1_LOAD, 0, 1, latency=20) +
          samples(2, REMOTE_HITM, 8, 5, latency=400) + samples(4, STORE, 8, 5) + samples(1, STORE_MISS, 8, 6))
    [line] = json_report("perf.data")["lines"]
    keys = ("loads", "local_hitm", "remote_hitm", "store_l1_hits", "store_l1_misses", "load_cycles",
            "local_hitm_cycles", "remote_hitm_cycles", "cpus", "nodes")
    assert [[part["memory"][key] for key in keys] for part in (line, *line["groups"])] == [
        [6, 3, 2, 4, 1, pytest.approx(1120 / 6), 100, 400, [0, 1, 5, 6], [0, 1]],
        [4, 3, 0, 0, 0, 80, 100, None, [0, 1], [0]],
        [2, 0, 2, 4, 1, 400, None, 400, [5, 6], [1]]]
    text = hitmap("report", "perf.data").stdout
    assert "Measured by the pmu source" in text and "CPUs: 0-1 on node 0; 5-6 on node 1." in text
    assert re.search(r"remote HITM +stores +L1 hit +L1 miss\n +0 +4 +3 +0 +0 +0 +0\n +8 +2 +0 +2 +5 +4 +1\n", text)
    assert max(map(len, text.splitlines())) <= 100


@pytest.mark.parametrize("key, first", [("total", 0), ("local", 1), ("remote", 2), ("peer", 3)])
def test_sorting(key, first):
    write(samples(4, LOCAL_HITM, 0) + samples(4, REMOTE_HITM, 0) + samples(5, LOCAL_HITM, 64) +
          samples(5, REMOTE_HITM, 128) + samples(2, LOCAL_PEER, 192))
    assert json_report("perf.data", "--sort", key)["lines"][0]["address"] == hex(BASE + 64 * first)
    report = json_report("perf.data", "--sort", key, "--top", 1)
    assert ([line["address"] for line in report["lines"]], report["totals"]["unlisted_lines"]) == (
        [hex(BASE + 64 * first)], 3)


@pytest.mark.parametrize("keys, hitms", [("offset", [15]), ("thread", [3, 12]), ("code", [1, 6, 8]), ("object", [7, 8]),
                                         ("process", [15]), ("thread, code", [1, 2, 4, 8])])
def test_grouping(keys, hitms):
    write([EVENT.mapping(0x400000, 4096, "/one", "r-xp", inode=1),
           EVENT.mapping(0x500000, 4096, "/two", "r-xp", inode=2),
           *samples(1, LOCAL_HITM, 0, 0, ip=0x400010), *samples(2, LOCAL_HITM, 0, 0, ip=0x400020),
           *samples(4, LOCAL_HITM, 0, 1, ip=0x400020), *samples(8, LOCAL_HITM, 0, 1, ip=0x500010)])
    groups = json_report("perf.data", "--group-by", keys)["lines"][0]["groups"]
    assert sorted(group["memory"]["local_hitm"] for group in groups) == hitms
    text = hitmap("report", "perf.data", "--group-by", keys).stdout
    assert sorted(map(int, re.findall(r" read +\S+% +(\d+) ", text))) == hitms


def updates(offset, thread, count=20):
    return samples(count, LOCKED_HITM, offset, thread)


def test_paired_lines_are_one_at_128_bytes():
    write(updates(0, 0) + updates(64, 1))
    assert [line["verdict"] for line in json_report("perf.data")["lines"]] == ["unconfirmed"] * 2
    assert [line["verdict"] for line in json_report("perf.data", "--line-size", 128)["lines"]] == ["false"]


def test_a_file_from_power_has_lines_of_128_bytes():
    assert json_report(write(updates(0, 0), architecture="ppc64le"))["line_size"] == 128


@pytest.mark.parametrize("records, verdict", [
    (updates(0, 0) + updates(8, 1), "false"),
    (updates(0, 0) + updates(0, 1), "true"),
    (samples(10, STORE, 0, 0) + samples(10, LOCAL_HITM, 0, 1), "true"),
    (samples(10, STORE, 0, 0) + samples(10, LOCAL_HITM, 8, 1), "false"),
    # A lock, and the data that it guards.
    (updates(0, 0) + updates(0, 1) + samples(10, STORE, 8, 0) + samples(10, STORE, 8, 1), "true"),
    (updates(0, 0) + updates(0, 1) + updates(16, 2) + updates(24, 3), "mixed"),
    (updates(0, 0, 1) + updates(8, 1, 1), "unconfirmed"),
    (updates(0, 0), "unconfirmed"),
    (samples(10, LOCAL_HITM, 0, 0) + samples(10, LOCAL_HITM, 8, 1), "unconfirmed"),
    # Without a width, the read may lie inside the write.
    (samples(10, STORE, 0, 0) + samples(10, LOCAL_HITM, 4, 1), "unconfirmed"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_verdicts(records, verdict):
    assert [line["verdict"] for line in json_report(write(records))["lines"]] == [verdict]


def test_bytes_that_few_samples_happen_to_miss_are_not_taken_for_unused():
    """One thread writes three fields, and three threads read them all."""
    pick = random.Random(1)
    records = []
    for line in range(500):
        for thread in pick.choices(range(4), k=pick.randint(4, 60)):
            records += samples(1, LOCAL_HITM if thread else STORE, 64 * line + 8 * pick.randrange(3), thread)
    verdicts = [line["verdict"] for line in json_report(write(records))["lines"]]
    assert verdicts.count("true") > 350 and verdicts.count("false") + verdicts.count("mixed") <= 2


def test_a_rare_writer_counts_among_many_readers():
    readers = [record for thread in range(1, 50) for record in samples(20, LOCAL_HITM, 8, thread)]
    assert json_report(write(samples(3, STORE, 0) + readers))["lines"][0]["verdict"] == "false"


def test_the_heap_has_one_name_though_the_kernel_renames_it():
    write([EVENT.mapping(BASE, 4096, time=2), *updates(0, 0), EVENT.mapping(BASE, 8192, "[heap]", time=2000),
           *samples(20, LOCKED_HITM, 8, 1, time=3000)])
    [line] = json_report("perf.data")["lines"]
    assert (line["objects"], fields_of(line)) == (["[heap]"], {"[heap]+0x0", "[heap]+0x8"})


def test_a_line_without_a_hitm_is_not_reported():
    assert json_report(write(samples(99, STORE, 0, 0) + samples(99, L1_LOAD, 8, 1)))["lines"] == []


SOURCE = """
#include <hitmap/layout.h>
typedef struct { int hits, misses; } Tally;
_Alignas(64) Tally tallies[8];
HITMAP_LAYOUT(Tally, hits, misses);
HITMAP_GLOBAL(tallies, Tally);
__asm__(".text; .globl bump; .type bump, @function; bump: incl (%rdi); ret; .size bump, . - bump");
int main(void) { return 0; }
"""
BUILD_ID = "0123456789abcdef" * 2 + "01234567"


@pytest.fixture
def build(monkeypatch, folder):
    if os.uname().machine != "x86_64":
        pytest.skip("the program has x86-64 code")
    monkeypatch.setenv("HOME", str(folder))
    Path("program.c").write_text(SOURCE)

    def at(path, build_id=BUILD_ID):
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return compile_c(path, "-pie", "-fPIE", f"-Wl,--build-id=0x{build_id}", "program.c")
    return at


def record_program(program, path, in_header=True, event=EVENT, skid=0):
    """Two threads run bump on tallies[2].misses and tallies[3].hits. Only their loads are sampled."""
    listing = subprocess.run(["nm", program], capture_output=True, text=True, check=True).stdout
    address = {row[2]: BASE + int(row[0], 16) for row in map(str.split, listing.splitlines()) if len(row) == 3}
    code = address["bump"] & ~4095
    records = [event.mapping(code, 4096, path, "r-xp", code - BASE, 9, build_id="" if in_header else BUILD_ID)]
    records += [event.sample(LOCAL_HITM, address["tallies"] + 20 + 4 * thread, address["bump"] + skid, tid=100 + thread,
                             misc=USER) for thread in (0, 1)] * 10
    PerfData([event], build_ids={path: BUILD_ID} if in_header else {}).write("perf.data", records)


def assert_named(report):
    [line] = report["lines"]
    assert [(a["field"], a["size"], a["function"], a["writing"]) for a in line["accesses"]] == [
        ("tallies[2].misses", 4, "bump", True), ("tallies[3].hits", 4, "bump", True)]
    assert line["verdict"] == "false"


@pytest.mark.parametrize("in_header", [True, False])
@pytest.mark.parametrize("place, flags", [("root/opt/server", ["--symfs", "root"]),
                                          ("flat/server", ["--symfs", "flat"]),
                                          (f".debug/.build-id/01/{BUILD_ID[2:]}/elf", [])])
def test_binaries_give_globals_and_widths_wherever_they_are_kept(build, in_header, place, flags):
    record_program(build(place), "/opt/server", in_header)
    assert_named(json_report("perf.data", *flags))


def test_an_imprecise_sample_is_traced_to_the_instruction_before(build):
    record_program(build("server"), str(Path("server").resolve()), event=Event(precision=1), skid=2)
    assert_named(json_report("perf.data"))


@pytest.mark.parametrize("in_header", [True, False])
def test_another_build_is_never_used(build, in_header):
    record_program(build("server"), str(Path("server").resolve()), in_header)
    os.mkdir("kept")
    shutil.copy("server", "kept")
    build("server", "ff" * 20)
    report = json_report("perf.data")
    assert [(a["type"], a["size"]) for a in report["lines"][0]["accesses"]] == [(None, None)] * 2
    assert any("does not match" in note and "server" in note for note in report["notes"])
    assert_named(json_report("perf.data", "--symfs", "kept"))


@pytest.fixture
def tables():
    Path("tables.c").write_text("#include <hitmap/layout.h>\ntypedef struct { int xid, xmin; } Slot;\n"
                                "HITMAP_LAYOUT(Slot, xid, xmin);\n")
    write(updates(0x1000 + 8 * 9 + 4, 0) + updates(0x1000 + 8 * 10 + 4, 1))
    return compile_c("tables.o", "-c", "tables.c")


@pytest.mark.parametrize("binding", ["slots=Slot[64]@[shared]+0x1000", " slots = struct Slot [0x40] @ [shared] + 4096 ",
                                     f"slots=Slot[64]@{BASE + 0x1000:#x}"])
def test_a_binding_names_any_other_memory(tables, binding):
    [line] = json_report("perf.data", "--layout", tables, "--bind", binding)["lines"]
    assert fields_of(line) == {"slots[9].xmin", "slots[10].xmin"}


@pytest.mark.parametrize("command", [
    ["report", "perf.data"], ["diff", "perf.data", "perf.data"], ["whatif", "perf.data", "--suggest"],
    ["record", "true"], ["run", "true"]], ids=lambda command: command[0])
def test_no_output_overwrites_the_given_tables(tables, command):
    saved = tables.read_bytes()
    assert_refused(hitmap(command[0], "--layout", tables, "-o", "tables.o", *command[1:]), "overwrite")
    assert tables.read_bytes() == saved


@pytest.mark.parametrize("flags, said", [
    (["--bind", "slots"], "NAME=TYPE[COUNT]@MAPPING+OFFSET"),
    (["--bind", "slots=Slot[0]@[shared]"], "NAME=TYPE[COUNT]@MAPPING+OFFSET"),
    (["--bind", "slots=Slat@[shared]"], "no table describes Slat"),
    (["--bind", "slots=Slot@[heap]+8"], "no recorded mapping"),
    (["--bind", "slots=Slot@[shared]+0x100000"], "no recorded mapping"),
    (["--symfs", "nowhere"], "nowhere"),
    (["--sort", "best"], "'best'"),
    (["--group-by", "thread,colour"], "'colour'"),
    (["--top", "0"], "--top"),
])
def test_bad_flags(tables, flags, said):
    assert_refused(hitmap("report", "perf.data", "--layout", tables, *flags), said)
