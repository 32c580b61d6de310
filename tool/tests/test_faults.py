"""Whatever happens to hitmap or around it, the program is unharmed and nothing is lost."""

import errno
import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest

from build_tree import HITMAP, SHARING, findings, words
from support import (PROGRAMS, assert_refused, build_scenario, compile_c, hitmap, json_report, patiently,
                     require_perf, require_watchpoints, wait_for)

NEIGHBOURS = SHARING / "atomic_neighbours.O2"


@pytest.fixture(autouse=True)
def perf():
    require_perf()


def perf_events_of(pid):
    count = 0
    for fd in Path(f"/proc/{pid}/fd").iterdir():
        try:
            count += "perf_event" in os.readlink(fd)
        except FileNotFoundError:
            pass
    return count


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]


def wait_for_samples():
    wait_for(lambda: Path("hitmap.data").exists() and json_report()["totals"]["samples"] > 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_ends_the_command_and_leaves_a_whole_recording(number, send, spawn):
    recorder = spawn(HITMAP, "run", "--", NEIGHBOURS, 60, stdout=subprocess.PIPE, start_new_session=True,
                     preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    wait_for_samples()
    send(recorder.pid, number)
    assert "Evidence" in recorder.communicate(timeout=30)[0]
    assert recorder.returncode == 128 + number
    assert json_report()["complete"]


def test_ctrl_c_ends_an_attach_and_not_its_target(spawn):
    target = spawn(NEIGHBOURS, 60)
    recorder = spawn(HITMAP, "record", "-p", target.pid)
    wait_for_samples()
    recorder.send_signal(signal.SIGINT)
    assert recorder.wait(30) == 0 and json_report()["complete"]
    assert target.poll() is None


def test_killing_hitmap_leaves_the_target_free_and_the_recording_readable(spawn):
    require_watchpoints()
    target = spawn(NEIGHBOURS, 60)
    recorder = spawn(HITMAP, "record", "-p", target.pid)
    wait_for_samples()
    recorder.kill()
    recorder.wait()
    done = hitmap("report")
    assert done.returncode == 0 and "cut short" in done.stdout and "cut short" in done.stderr
    assert not json_report()["complete"]

    # Had a watchpoint been left on it, the next recording could not set its own four.
    def attempt(seconds):
        assert "watchpoint" not in hitmap("record", "-p", target.pid, "--duration", seconds).stderr
        return findings(json_report())
    assert patiently(attempt)[0]["verdict"] == "false"


def test_a_launched_command_outlives_a_killed_hitmap(spawn, folder):
    recorder = spawn(HITMAP, "record", "--", "sh", "-c", "touch started; read go; touch finished",
                     stdin=subprocess.PIPE)
    wait_for((folder / "started").exists)
    recorder.kill()
    recorder.communicate("go\n")
    wait_for((folder / "finished").exists)


def test_ctrl_z_never_stops_hitmap_with_a_watchpoint_set(spawn):
    require_watchpoints()
    target = spawn(build_scenario("kernel_writes.c"), 60)
    wait_for(lambda: len(os.listdir(f"/proc/{target.pid}/task")) == 3)
    caught_in_window = 0
    for _ in range(40):
        # In a group of its own, or the kernel would take it for an orphan and ignore the signal.
        recorder = spawn(HITMAP, "record", "-p", target.pid, preexec_fn=os.setpgrp)
        resting = os.cpu_count() * (1 + 3 * 3)  # a ring, and three events for each of three threads
        deadline = time.monotonic() + 1
        while perf_events_of(recorder.pid) <= resting and time.monotonic() < deadline:
            pass
        caught_in_window += time.monotonic() < deadline
        recorder.send_signal(signal.SIGTSTP)
        wait_for(lambda: state_of(recorder.pid) == "T")
        assert perf_events_of(recorder.pid) == resting
        recorder.send_signal(signal.SIGCONT)
        recorder.terminate()
        assert recorder.wait(30) == 0
        if caught_in_window == 5:
            return
    pytest.skip("the machine is too busy to catch a window open")


def test_with_no_watchpoint_free_the_samples_give_a_suspect():
    require_watchpoints()
    deny = compile_c("deny", PROGRAMS / "deny.c")

    def attempt(seconds):
        assert "none is free" in hitmap("record", deny, "watchpoints", NEIGHBOURS, seconds).stderr
        return json_report()["lines"]
    [line] = patiently(attempt)
    assert (line["verdict"], line["objects"]) == ("unconfirmed", ["counters"])
    assert "could not be set" in " ".join(hitmap("report").stdout.split())


@pytest.mark.parametrize("cause, said, unsaid", [(errno.EPERM, "seccomp", "SELinux"),
                                                 (errno.EACCES, "perf_event_paranoid", "seccomp")])
def test_a_refusal_is_explained_and_the_command_is_not_run(cause, said, unsaid, folder):
    deny = compile_c("deny", PROGRAMS / "deny.c")
    done = subprocess.run(words(deny, cause, HITMAP, "run", "touch", "ran"), capture_output=True, text=True)
    assert_refused(done, said)
    assert unsaid not in done.stderr and os.listdir(folder) == ["deny"]


def test_a_recording_that_cannot_be_written_fails_but_the_command_finishes(folder):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400))
    done = hitmap("record", "sh", "-c", f'"{NEIGHBOURS}" 0.5; touch finished', preexec_fn=small_files)
    assert done.returncode == 125 and "cannot write hitmap.data: File too large" in done.stderr
    assert (folder / "finished").exists() and not json_report()["complete"]


def test_a_full_disk_is_known_before_the_start(folder):
    assert_refused(hitmap("record", "-o", "/dev/full", "touch", "ran"), "No space left")
    assert not (folder / "ran").exists()
