"""What a command leaves running is recorded, for a bounded time, and is then named and left alone."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

from build_tree import HITMAP, findings, words
from model_support import model_program
from steering import WAYS, recording_by
from support import hitmap, json_report, patiently, plain_program, require_perf, require_watchpoints, wait_for
from windows import state_of

STATUS = 3  # of programs/daemonising.c


def daemon_pid():
    wait_for(Path("pid").exists)
    return int(Path("pid").read_text().split()[0])


@pytest.fixture(autouse=True)
def end_daemon(folder):
    yield
    if Path("pid").exists() and not Path("finished").exists() and state_of(daemon_pid()) not in "ZX":
        os.kill(daemon_pid(), signal.SIGKILL)


def program_for(way):
    return (model_program if "model" in way else plain_program)("daemonising.c")


def record(way, *arguments, status=STATUS):
    """Returns the report, and what hitmap said."""
    command, environment = recording_by(way)
    done = subprocess.run(words(*command, *arguments), env=environment, capture_output=True, text=True, timeout=50)
    assert done.returncode == status, done.stderr
    report = json_report()
    assert report["complete"]
    return report, done.stderr


def assert_named_and_alive(*texts, name="daemonising"):
    for text in texts:
        assert f"left process {daemon_pid()} ({name}) running" in text and f"-p {daemon_pid()}" in text
    assert state_of(daemon_pid()) in "RS" and not Path("finished").exists()


@pytest.mark.parametrize("way", ["watch", "model"])
@pytest.mark.live
def test_a_daemon_is_profiled_until_it_exits(way):
    if way == "watch":
        require_watchpoints()

    def attempt(seconds):
        report, said = record(way, "--", program_for(way), "fight", seconds)
        assert Path("finished").exists() and "left process" not in said
        return findings(report)
    line = patiently(attempt)[0]
    assert (line["verdict"], line["objects"]) == ("false", ["tallies"])


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.sanitized
def test_a_daemon_runs_on_after_the_duration_and_is_named(way):
    report, said = record(way, "--duration", 0.5, "--", program_for(way), "rest", 60)
    assert_named_and_alive(said, " ".join(report["notes"]))


def test_the_model_does_not_kill_a_daemon_that_nothing_could_wake():
    _, said = record("model", "--", program_for("model"), "hang", 0)
    assert "Deadlock" in said
    assert_named_and_alive(said)


def test_a_daemon_gets_on_after_the_model_has_let_go():
    record("model", "--duration", 0.2, "--", program_for("model"), "fight", 1)
    wait_for(Path("finished").exists)


def test_with_a_duration_an_idle_daemon_is_still_followed():
    record("watch", "--duration", 40, "--", program_for("watch"), "rest", 2.6)
    assert Path("finished").exists()


@pytest.mark.parametrize("helper, name", [("sleep 600", "sleep"), ("sh -c 'while :; do :; done'", "sh")],
                         ids=["idle", "busy"])
@pytest.mark.quick_cases("idle")
def test_a_helper_that_never_exits_does_not_keep_hitmap(helper, name):
    report, said = record("watch", "--", "sh", "-c", f"{helper} >/dev/null 2>&1 & echo $! >pid", status=0)
    assert_named_and_alive(said, " ".join(report["notes"]), name=name)
    assert (report["seconds"] >= 10) == (name == "sh") and "Ctrl-C ends the recording" in said


def test_the_model_awaits_a_program_that_starts_after_its_launcher_has_exited():
    report, _ = record("model", "--", "sh", "-c", f"(sleep 0.2; {program_for('model')} fight 0.1) &", status=0)
    assert findings(report)[0]["objects"] == ["tallies"]


@pytest.mark.parametrize("way", ["watch", "model"])
def test_the_recording_ends_when_the_daemon_is_killed(way, spawn):
    recorder = spawn(*recording_by(way)[0], "--duration", 600, "--", program_for(way), "rest", 60)
    os.kill(daemon_pid(), signal.SIGKILL)
    assert recorder.wait(30) == STATUS and "left process" not in " ".join(json_report()["notes"])


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_ends_the_recording_and_not_the_daemon(send, spawn):
    require_perf()
    recorder = spawn(HITMAP, "run", "--duration", 600, "--", program_for("watch"), "rest", 60, stdout=subprocess.PIPE,
                     stderr=subprocess.PIPE, start_new_session=True)
    next(line for line in recorder.stderr if "The command has exited" in line)
    send(recorder.pid, signal.SIGINT)
    assert_named_and_alive(" ".join(recorder.communicate(timeout=30)[0].split()))
    assert recorder.returncode == STATUS


def test_what_is_left_by_a_command_that_outlasts_the_recording_is_named():
    _, said = record("watch", "--duration", 0.5, "--", "sh", "-c", f"{program_for('watch')} rest 60; sleep 1", status=0)
    assert_named_and_alive(said)


def test_a_daemon_has_the_parent_that_it_would_have_had():
    require_perf()

    def parent():
        wait_for(Path("finished").exists)
        Path("finished").unlink()
        return Path("pid").read_text().split()[1]
    subprocess.run(words(program_for("watch"), "rest", 0))
    plain = parent()
    hitmap("record", "--", program_for("watch"), "rest", 0)
    assert parent() == plain
    Path("pid").unlink()
