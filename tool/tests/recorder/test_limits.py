"""The limits of docs/limits.md that no other test reaches."""

import os
import resource
import shutil
from pathlib import Path

import pytest

from perf_data import Event, PerfData
from support import assert_refused, compile_c, hitmap, json_report, require_perf


@pytest.mark.parametrize("arguments, message", [
    (["record", "--rate", 20001, "true"], "from 10 to 20000"),
    (["record", "--overhead", 51, "true"], "50"),
    (["record", "--duration", "2e9", "true"], "--duration"),
    (["record", "--delay", "2e9", "true"], "--delay"),
    (["report", "--to", "2e9"], "--to"),
    (["record", "--cores", 1025, "true"], "from 1 to 1024"),
    (["compare", "--runs", 10001, "true", "true"], "to 10000"),
    (["compare", "--sweep", "n=" + ",".join(map(str, range(1001))), "true", "true"], "at most 1000 values"),
])
def test_a_flag_past_its_limit_is_refused(arguments, message):
    assert_refused(hitmap(*arguments), message)


def forks_of(rights, mappings, forks):
    event = Event()
    records = [event.mapping((16 + i) << 12, 4096, f"/absent/{i}", rights, inode=1 + i) for i in range(mappings)]
    records += [event.fork(pid, pid) for pid in range(101, 101 + forks)]
    return hitmap("report", PerfData([event]).write("forks", [*records, event.sample(0x1000042, 16 << 12)]))


def test_forks_may_inherit_any_number_of_mappings_but_not_of_binaries():
    assert forks_of("rw-p", 1100, 4000).returncode == 0
    assert_refused(forks_of("r-xp", 1100, 4000), "4194304", "past hitmap's limit")


@pytest.mark.parametrize("pointers, fits", [(16, True), (17, False)])
def test_the_length_of_a_bindings_path(pointers, fits):
    bindings = "".join(f"HITMAP_POINTER(head{'->next' * more}, Link, 1);\n" for more in range(pointers + 1))
    Path("chain.c").write_text("#include <hitmap/layout.h>\ntypedef struct Link { struct Link *next; } Link;\n"
                               f"HITMAP_LAYOUT(Link, next);\nLink *head;\n{bindings}int main(void) {{ return 0; }}\n")
    program = compile_c("chain", "chain.c")
    done = hitmap("record", "--layout", program, program)
    assert ("more than 16 pointers" not in done.stderr) == fits


def test_more_binaries_than_descriptors_are_said_to_lack_names():
    require_perf()
    for number in range(200):
        shutil.copy(shutil.which("true"), f"true{number}")
    most = 256 + 4 * os.cpu_count()
    done = hitmap("record", "--source", "watch", "sh", "-c", "for each in true*; do ./$each; done",
                  preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (most, most)))
    assert done.returncode == 0
    assert sum("more binaries than" in note for note in json_report()["notes"]) == 1
