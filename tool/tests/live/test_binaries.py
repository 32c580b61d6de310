"""Names come from the very file that ran, whatever lies at its path by then and in whichever namespace."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from build_tree import HITMAP, SHARING, words
from model_support import compile_for_model
from steering import (PIPES, assert_ends_well, launch, program_for, recording_by, require_namespaces, start,
                      tell, wait_until_named)
from support import PROGRAMS, assert_refused, compile_c, hitmap, json_report, require_perf, wait_for
from windows import state_of

NEW_NAMESPACES = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


@pytest.fixture(autouse=True)
def perf():
    require_perf()


@pytest.fixture(scope="module")
def twins(tmp_path_factory):
    """For a source, two builds with all at the same offsets. The second has a decoy for each name."""
    built = {}

    def build(way, word):
        source = tmp_path_factory.mktemp("twin") / f"{word}.c"
        source.write_text((PROGRAMS / "steered.c").read_text().replace("genuine", word).replace("asker", f"{word}_"))
        return (compile_for_model if way == "model" else compile_c)(source.with_suffix(""), "-g", source)

    def of(way):
        if way not in built:
            built[way] = build(way, "genuine"), build(way, "decoyed")
        return built[way]
    return of


def delete(decoy):
    os.unlink("program")


def rename_over(decoy):
    os.rename(shutil.copy(decoy, "next"), "program")


def write_anew(decoy):
    """Many file systems give it the inode number that has just come free."""
    os.unlink("program")
    shutil.copy(decoy, "program")


def truncate(decoy):
    os.truncate("program", 0)


def overwrite(decoy):
    shutil.copyfile(decoy, "program")


def touch(decoy):
    os.utime("program")


def final_report(recorder):
    assert recorder.wait(60) == 0
    report = json_report()
    assert report["complete"] and "decoyed" not in json.dumps(report)
    return json.dumps(report)


def launch_in_shell(spawn, way, script):
    command, environment = recording_by(way)
    return spawn(*command, "--max-size=1M" if way == "model" else "--", "sh", "-c", script, env=environment, **PIPES)


@pytest.mark.parametrize("way", ["watch", "model"])
@pytest.mark.parametrize("change", [delete, rename_over, touch])
def test_a_binary_that_is_replaced_while_it_runs_keeps_all_its_names(way, change, twins, spawn):
    genuine, decoy = twins(way)
    recorder, _ = launch(spawn, way, *["--max-size=1M"] * (way == "model"),
                         program=Path(shutil.copy(genuine, "program")).resolve())
    change(decoy)
    wait_until_named()
    assert_ends_well(recorder)
    report = final_report(recorder)
    assert "genuine.genuine_" in report and "genuine.c" in report


@pytest.mark.parametrize("way", ["watch", "model"])
@pytest.mark.parametrize("change", [truncate, overwrite])
def test_a_binary_that_is_overwritten_before_the_recording_ends_gives_no_wrong_names(way, change, twins, spawn):
    genuine, decoy = twins(way)
    shutil.copy(genuine, "program")
    # The kernel lets nobody write to it until it has ended.
    recorder = launch_in_shell(spawn, way, "./program; echo ended; until test -e changed; do sleep 0.01; done")
    wait_until_named()
    recorder.stdin.close()
    assert [recorder.stdout.readline() for _ in range(3)][1:] == ["all counted\n", "ended\n"]
    change(decoy)
    Path("changed").touch()
    assert "genuine" in final_report(recorder)


@pytest.mark.parametrize("change", [rename_over, write_anew, overwrite])
def test_nor_does_one_that_has_changed_before_hitmap_first_looks(change, twins, spawn):
    genuine, decoy = twins("watch")
    shutil.copy(genuine, "program")
    recorder = launch_in_shell(spawn, "watch", "echo; read go; sleep 0.2 | ./program; echo ended")
    recorder.stdout.readline()
    recorder.send_signal(signal.SIGSTOP)
    wait_for(lambda: state_of(recorder.pid) == "T")
    tell(recorder, "go")
    assert [recorder.stdout.readline() for _ in range(2)] == ["all counted\n", "ended\n"]
    change(decoy)
    recorder.send_signal(signal.SIGCONT)
    final_report(recorder)
    # Even without a line to show, a binary that was read would bind its symbol.
    Path("tables.c").write_text("#include <hitmap/layout.h>\nextern long decoyed;\nHITMAP_GLOBAL(decoyed, long);\n")
    assert_refused(hitmap("report", "--layout", compile_c("tables.o", "-c", "tables.c")), "decoyed")


@pytest.mark.parametrize("attach", [True, False])
def test_a_program_in_other_namespaces_is_named_from_its_own_files(attach, twins, spawn, folder):
    require_namespaces()
    genuine, decoy = twins("watch")
    os.mkdir("bin")
    shutil.copy(decoy, "bin/program")
    command = [*NEW_NAMESPACES, "sh", "-c", 'mount -t tmpfs none bin; cp "$0" bin/program; exec bin/program', genuine]
    target, pid_inside = start(spawn, *([] if attach else [HITMAP, "record", "--heap", "--"]), *command)
    recorder = spawn(HITMAP, "record", "-p", target.pid) if attach else target
    wait_until_named()
    assert_ends_well(target)
    assert "genuine.genuine_" in final_report(recorder) and pid_inside == 1


@pytest.mark.parametrize("way", ["watch", "model with heap"])
def test_hitmap_works_as_the_first_process_of_a_namespace(way, spawn):
    require_namespaces()
    recorder, _ = start(spawn, *NEW_NAMESPACES, *recording_by(way)[0], *["--max-size=1M"] * (way != "watch"), "--",
                        program_for(way))
    wait_until_named()
    assert_ends_well(recorder)
    final_report(recorder)


def test_a_proc_of_another_namespace_is_refused():
    require_namespaces()
    done = subprocess.run(words("unshare", "--pid", "--fork", HITMAP, "record", SHARING / "one_counter.O2"),
                          capture_output=True, text=True)
    assert_refused(done, "/proc", "--mount-proc")


def test_a_model_program_in_another_pid_namespace_runs_outside_the_model():
    require_namespaces()
    done = hitmap("record", "--source", "model", "env", "unshare", "--pid", "--fork", program_for("model"), input="")
    assert (done.returncode, done.stdout) == (125, "1\nall counted\n") and "another pid namespace" in done.stderr
