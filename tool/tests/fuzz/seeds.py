#!/usr/bin/env python3
"""Makes the corpus's ELF files, perf.data files and short recordings anew. Its other files are typed or found."""

import collections
import itertools
import os
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
sys.path.append(str(ROOT / "testprogs" / "bench"))

from perf_data import (COMPRESSED, COMPRESSED2, FINISHED_ROUND, KERNEL, L1_LOAD, LOCKED_HITM, REMOTE_HITM,  # noqa: E402
                       SAMPLE_BITS, STORE, Event, PerfData)

BUILD_ID = "0123456789abcdef0123456789abcdef01234567"
BASE = 0x400000
SOURCE = """#include "tables.h"
void hit(void) { __atomic_fetch_add(&counters.hits, 1, 0); }
"""


def compile_tables(output, *flags):
    subprocess.run(["clang", "-O1", "-fvisibility=protected", "-fno-ident", "-I", ROOT / "libanalyze/include",
                    "-I.", *flags, "-xc", "-", "-o", HERE / "corpus/tables" / output],
                   input=SOURCE, text=True, check=True, cwd=ROOT / "libanalyze/tests/formats")


def make_tables():
    compile_tables("linked", "-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld",
                   f"-Wl,--build-id=0x{BUILD_ID},-Bsymbolic,-z,norelro")
    compile_tables("big-endian", "-c", "--target=powerpc-linux-gnu")
    compile_tables("archive-member-with-a-long-name", "-c", "--target=i386-linux-gnu")
    Path("tables/archive").unlink(missing_ok=True)
    subprocess.run(["ar", "rcD", "tables/archive", "tables/archive-member-with-a-long-name"], check=True)
    os.remove("tables/archive-member-with-a-long-name")


def records(event, old=False):
    listing = subprocess.run(["nm", "tables/linked"], capture_output=True, text=True, check=True).stdout
    symbols = {row.split()[-1]: BASE + int(row.split()[0], 16) for row in listing.splitlines()}
    yield event.thread_name("sample", is_exec=True)
    yield event.mapping(BASE + 0x1000, 0x1000, "/linked", "r-xp", inode=7, build_id="" if old else BUILD_ID, old=old)
    yield event.mapping(BASE + 0x2000, 0x2000, "/linked", inode=7, old=old)
    yield event.mapping(0x7000000, 0x1000, "/dev/zero (deleted)", "rw-s", inode=9, old=old)
    yield event.mapping(0x7001000, 0x1000, "/memfd:hitmap:1:begin,1,7000000,c,4,Slot,slots, (deleted)", old=old)
    yield event.fork(100, 101)
    yield event.fork(102, 102)
    for time, (_, cpu, source) in enumerate(itertools.product(range(8), range(2), (LOCKED_HITM, STORE))):
        yield event.sample(source, symbols["counters"] + 8 * cpu, symbols["hit"], tid=100 + cpu, time=1000 + time,
                           cpu=4 * cpu, latency=90)
    yield event.record(FINISHED_ROUND)
    for pid, source in ((100, REMOTE_HITM), (102, STORE), (102, L1_LOAD)):
        yield event.sample(source, 0x7000004, pid=pid, tid=pid, time=900, cpu=pid % 8)
    yield event.sample(LOCKED_HITM, 0xffff888000000000, 0xffffffff81000000, misc=KERNEL)
    yield event.lost(3)


def make_perf_data():
    loads, stores = Event(), Event(id=2, name="cpu/mem-stores/P", precision=1)
    usual = PerfData([loads, stores], build_ids={"/linked": BUILD_ID})
    usual.write("perf-data/file", records(loads))
    swapped = Event(order=">", size=96)
    Path("perf-data/old-big-endian-pipe").write_bytes(
        PerfData([swapped], architecture="ppc64").piped(records(swapped, old=True)))
    full = Event(" ".join(name for name in SAMPLE_BITS if name != "weight"))
    PerfData([full], cpu_id="AuthenticAMD,25,1,1").write("perf-data/every-field",
                                                         itertools.islice(records(full), 10))
    packed = subprocess.run(["zstd", "--no-check"], input=b"".join(records(loads)), capture_output=True,
                            check=True).stdout
    first, second = packed[:100], packed[100:]
    usual.write("perf-data/compressed", [
        loads.record(COMPRESSED, first),
        loads.record(COMPRESSED2, loads.pack("Q", len(second)) + second + bytes(-len(second) % 8))])
    clock = Event("ip tid time", name="cpu-clock", type=1, config=0)
    PerfData([clock]).write("perf-data/bad-no-memory-samples", [clock.sample(0, 0)])


def events_of(recording):
    """Each one's kind and bytes."""
    data, at, frames = recording.read_bytes(), 16, b""
    while at < len(data):
        size = int.from_bytes(data[at + 4:at + 8], "little")
        frames += data[at + 12:at + 12 + size]
        at += 12 + size
    data, at = subprocess.run(["zstd", "-d"], input=frames, capture_output=True, check=True).stdout, 0
    while at < len(data):
        start = next(i for i in itertools.count(at) if data[i] < 0x80) + 1
        end = start + sum((byte & 0x7f) << 7 * i for i, byte in enumerate(data[at:start]))
        yield data[start], data[at:end]
        at = end


def make_recordings():
    """The first events of each kind, since the fuzzer's speed falls with the size."""
    symbol, sample, watch, trap = 13, 17, 18, 19
    most = {symbol: 8, sample: 40, watch: 16, trap: 120}
    for name in ("watch", "heap", "pmu", "model"):
        counts = collections.defaultdict(itertools.count)
        events = events_of(ROOT / f"libanalyze/tests/formats/recording-1/{name}.data")
        Path("recording", name).write_bytes(b"".join(raw for kind, raw in events
                                                     if next(counts[kind]) < most.get(kind, 40)))


if __name__ == "__main__":
    os.chdir(HERE / "corpus")
    make_tables()
    make_perf_data()
    make_recordings()
