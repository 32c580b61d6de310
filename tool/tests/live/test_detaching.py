"""What a program does while the recorder has let go of it must be known when the recorder returns."""

import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from build_tree import HITMAP, SHARING, findings, words
from support import PROGRAMS, compile_c, fields_of, json_report, patiently, require_watchpoints, wait_for


def is_away(recorder):
    """It must then hold no event at all, since any would keep the kernel's hooks in the scheduler."""
    events = 0
    for link in Path(f"/proc/{recorder.pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            events += "perf_event" in os.readlink(link)
    return events == 0


def stop_while_away(recorder):
    wait_for(lambda: Path("hitmap.data").exists())

    def stopped_in_time():
        assert recorder.poll() is None
        if not is_away(recorder):
            return False
        recorder.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, recorder.pid, os.WSTOPPED)
        if not is_away(recorder):
            recorder.send_signal(signal.SIGCONT)
            return False
        return True
    wait_for(stopped_in_time)


@contextlib.contextmanager
def changed_unseen(*change):
    """Yields the program and the recorder, which is stopped. The program has been told to make its change."""
    require_watchpoints()
    Path("hitmap.data").unlink(missing_ok=True)
    command = words(compile_c("switching", PROGRAMS / "switching.c"), *change)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as program:
        with subprocess.Popen(words(HITMAP, "record", "--overhead", 4, "-p", program.pid)) as recorder:
            try:
                stop_while_away(recorder)
                program.stdin.write(b"x")
                yield program, recorder
            finally:
                recorder.kill()
                program.kill()


def report_after(change, seconds, *arguments):
    with changed_unseen(change, *arguments) as (program, recorder):
        if change == "exec":
            wait_for(lambda: not os.path.samefile(f"/proc/{program.pid}/exe", "switching"))
        else:
            assert program.stdout.readline() == b"changed\n"
        recorder.send_signal(signal.SIGCONT)
        wait_for(lambda: not is_away(recorder))
        time.sleep(seconds)
        recorder.terminate()
        assert recorder.wait(30) == 0
    return json_report()


def the_finding_after(change, *arguments):
    [line] = patiently(lambda seconds: findings(report_after(change, 1 + seconds, *arguments)))
    return line


@pytest.mark.sanitized
def test_a_child_forked_meanwhile_is_followed_and_shares_its_parents_region():
    line = the_finding_after("fork")
    assert (line["verdict"], fields_of(line)) == ("false", {"cells[0].value", "cells[1].value"})
    assert len({access["pid"] for access in line["accesses"]}) == 2


@pytest.mark.exhaustive
def test_a_region_that_ended_meanwhile_names_nothing():
    line = the_finding_after("end-region")
    assert line["verdict"] == "false"
    assert not any("cells" in field for field in fields_of(line))


@pytest.mark.exhaustive
def test_other_memory_mapped_at_the_same_address_is_not_taken_for_shared():
    report = report_after("remap", 2)
    assert report["totals"]["threads"] >= 2
    assert report["lines"] == []


@pytest.mark.exhaustive
@pytest.mark.sanitized
def test_an_exec_meanwhile_gives_the_new_programs_names():
    line = the_finding_after("exec", SHARING / "one_counter.O2", 60)
    assert (line["verdict"], line["objects"]) == ("true", ["counter"])


@pytest.mark.parametrize("reaped", [False, True])
@pytest.mark.exhaustive
def test_the_recording_ends_when_the_program_has_exited_meanwhile(reaped):
    with changed_unseen("exit") as (program, recorder):
        os.waitid(os.P_PID, program.pid, os.WEXITED | (0 if reaped else os.WNOWAIT))
        recorder.send_signal(signal.SIGCONT)
        assert recorder.wait(30) == 0
    assert json_report()["complete"]
