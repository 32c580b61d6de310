"""record --heap leaves the program as it was, and says what it cannot do."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from build_tree import BUILD, HITMAP, SHARING, findings, profile
from jemalloc import preload_jemalloc
from support import (PROGRAMS, assert_refused, build_scenario, compile_c, hitmap, json_report, known_answer,
                     patiently, require_perf, require_watchpoints)


@pytest.fixture(autouse=True)
def perf():
    require_perf()


@pytest.fixture
def stress():
    return compile_c("stress", PROGRAMS / "heap_stress.c", "-ldl")


def assert_same_output(*command, compared=str):
    plain = subprocess.run(command, capture_output=True, text=True, check=True)
    recorded = hitmap("record", "--heap", "--", *command)
    assert (recorded.returncode, compared(recorded.stdout)) == (0, compared(plain.stdout)), recorded.stderr
    assert "--heap" not in recorded.stderr
    return plain.stdout


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
@pytest.mark.parallel
def test_blocks_land_where_they_would_have(allocator, stress, monkeypatch):
    largest = 1 << 20
    if allocator == "jemalloc":
        preload_jemalloc(monkeypatch)
        largest = 200  # it places large blocks at random

    def rows(output):
        return [row for row in output.splitlines() if int(row.split()[0]) <= largest]
    assert len(rows(assert_same_output(stress, "places", compared=rows))) > 100


@pytest.mark.parametrize("allocator", ["glibc", "jemalloc"])
def test_forking_while_other_threads_allocate(allocator, stress, monkeypatch):
    if allocator == "jemalloc":
        preload_jemalloc(monkeypatch)
    done = hitmap("record", "--heap", "--", stress, "forks")
    assert (done.returncode, done.stdout) == (0, "done\n")


@pytest.mark.parametrize("host", ["c++", "jemalloc", "c"])
@pytest.mark.parallel
def test_new_still_calls_its_handler_and_throws(host, stress, monkeypatch):
    flags = ["-shared", "-fPIC"] if host == "c" else []
    program = compile_c("cpp", "-std=c++17", *flags, PROGRAMS / "out_of_memory.cpp", compiler="c++")
    if host == "jemalloc":
        preload_jemalloc(monkeypatch)
    command = [stress, "plugin", program] if host == "c" else [program]
    assert assert_same_output(*command).endswith("null\nhandler\ncaught\n")


def test_a_program_built_with_address_sanitizer_runs():
    program = compile_c("sanitized", "-fsanitize=address", PROGRAMS / "heap_stress.c", "-ldl")
    done = hitmap("record", "--heap", "--", program, "places", env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"})
    assert done.returncode == 0 and done.stdout.count("\n") > 200, done.stderr


@pytest.mark.parametrize("fate", [None, signal.SIGSTOP, signal.SIGKILL])
@pytest.mark.parallel
def test_a_flood_of_allocations_ends_whatever_becomes_of_hitmap(fate, stress, spawn):
    recorder = spawn(HITMAP, "record", "--heap", "--", stress, "flood", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert recorder.stdout.readline() == "ready\n"
    if fate:
        recorder.send_signal(fate)
    recorder.stdin.close()
    assert recorder.stdout.readline() == "done\n"
    if fate == signal.SIGSTOP:
        recorder.send_signal(signal.SIGCONT)
    if fate != signal.SIGKILL:
        assert recorder.wait() == 0
        assert any("stopped naming" in note for note in json_report()["notes"]) == bool(fate)


def test_the_program_runs_on_after_the_duration(stress):
    done = hitmap("record", "--heap", "--duration", 0.01, "--", "sh", "-c", f"sleep 0.3; {stress} flood", input="")
    assert (done.returncode, done.stdout) == (0, "ready\ndone\n")


@pytest.mark.parametrize("flags, prefix, words", [
    (["-static"], [], "statically linked"),
    ([PROGRAMS / "own_allocator.c"], [], "an allocator built in"),
    ([], ["env", "-u", "LD_PRELOAD"], "without LD_PRELOAD"),
])
def test_what_cannot_be_named_is_said_and_the_rest_recorded(flags, prefix, words):
    require_watchpoints()
    outcome = known_answer([*prefix, build_scenario("heap_cases.c", *flags)], "--heap")
    assert outcome.line["allocations"] == []
    [note] = [note for note in outcome.report["notes"] if "--heap" in note]
    assert words in note and "in program:" in note


def test_attaching_says_so_and_records_the_rest(spawn):
    require_watchpoints()
    program = spawn(SHARING / "on_heap.O2", 600, stdout=subprocess.PIPE)
    program.stdout.readline()
    [line] = patiently(lambda seconds: findings(
        profile(["--heap", "-p", program.pid, "--duration", seconds], Path.cwd())[0]))
    assert line["verdict"] == "false" and all(access["base_register"] for access in line["accesses"])
    assert "already running" in hitmap("record", "--heap", "-p", program.pid, "--duration", 0.05).stderr


def test_the_library_is_found_in_a_moved_installation_and_missed_clearly():
    folder = Path("a folder: odd").resolve()
    (folder / "inject" / "heap").mkdir(parents=True)
    moved = shutil.copy(HITMAP, folder)
    command = [moved, "record", "--heap", "--", "grep", "-c", "libhitmap-heap", "/proc/self/maps"]
    missing = subprocess.run(command, capture_output=True, text=True)
    if missing.returncode != 0:  # unless this machine has hitmap installed
        assert_refused(missing, "libhitmap-heap.so is not in")
    shutil.copy(BUILD / "tool" / "inject" / "heap" / "libhitmap-heap.so", folder / "inject" / "heap")
    assert int(subprocess.run(command, capture_output=True, text=True, check=True).stdout) > 0
