"""Launching and attaching: who is followed, for how long, and with what exit status."""

import resource
import shutil
import subprocess

import pytest

from build_tree import HITMAP, SHARING, findings
from support import hitmap, json_report, known_answer, patiently, require_perf, require_watchpoints, wait_for

NEIGHBOURS = SHARING / "atomic_neighbours.O2"


@pytest.fixture(autouse=True)
def perf():
    require_perf()


@pytest.mark.parametrize("verb", ["record", "run"])
@pytest.mark.parametrize("script, status", [("exit 0", 0), ("exit 7", 7), ("kill -SEGV $$", 139)])
@pytest.mark.parallel
def test_the_commands_status_is_passed_on_and_the_recording_is_whole(verb, script, status):
    assert hitmap(verb, "--", "sh", "-c", f"ulimit -c 0; {script}").returncode == status
    assert json_report()["complete"]


@pytest.mark.parallel
def test_the_command_keeps_its_streams_flags_limits_and_signals():
    script = 'cat; echo "$@" >&2; ulimit -n; ls /proc/self/fd; grep ^Sig[BI] /proc/self/status'
    command = ["sh", "-c", script, "sh", "--duration", "--", "-o"]

    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (500, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    options = {"input": "typed\n", "preexec_fn": few_descriptors}
    plain = subprocess.run(command, capture_output=True, text=True, **options)
    recorded = hitmap("record", *command, **options)
    assert recorded.stdout == plain.stdout and plain.stdout.startswith("typed\n500\n")
    assert recorded.stderr.startswith("--duration -- -o\n")


@pytest.mark.sanitized
def test_forks_and_execs_are_followed():
    require_watchpoints()
    assert known_answer(["sh", "-c", f'true; (exec env "{NEIGHBOURS}" "$0"); true']).line["objects"] == ["counters"]


@pytest.mark.parallel
def test_a_launched_command_is_awaited_after_the_duration(folder):
    done = hitmap("record", "--duration", "0.1", "--", "sh", "-c", "sleep 0.7; touch finished; exit 3")
    assert done.returncode == 3 and (folder / "finished").exists()
    assert json_report()["complete"]


def attach_until_found(*flags, **options):
    def attempt(seconds):
        assert hitmap("record", "--duration", seconds, *flags, **options).returncode == 0
        return findings(json_report())
    return patiently(attempt)


@pytest.mark.sanitized
def test_an_attached_program_runs_on_and_its_present_children_are_followed(spawn):
    require_watchpoints()
    target = spawn(SHARING / "shared_same_address.O2", 40, stdout=subprocess.PIPE)
    target.stdout.readline()
    [line] = attach_until_found("-p", f"{target.pid}, {target.pid}\n")
    assert line["verdict"] == "false" and len({access["pid"] for access in line["accesses"]} - {target.pid}) == 2
    assert target.poll() is None


@pytest.mark.sanitized
def test_an_attach_follows_future_children_and_ends_with_the_last(spawn, folder):
    target = spawn("sh", "-c", f'read go; "{NEIGHBOURS}" 0.5 &', stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    recorder = spawn(HITMAP, "record", "-p", target.pid)
    wait_for((folder / "hitmap.data").exists)
    target.communicate("go\n")
    assert recorder.wait(60) == 0
    report = json_report()
    assert report["complete"] and report["seconds"] >= 0.5 and report["totals"]["threads"] >= 2


@pytest.mark.sanitized
def test_a_binary_that_was_deleted_is_still_read(spawn, folder):
    require_watchpoints()
    target = spawn(shutil.copy(NEIGHBOURS, folder / "gone"), 40, stdout=subprocess.PIPE)
    target.stdout.readline()
    (folder / "gone").unlink()
    assert attach_until_found("-p", target.pid)[0]["objects"] == ["counters"]


@pytest.mark.parallel
def test_a_long_recording_shows_progress(spawn):
    done = hitmap("record", "-p", spawn("sleep", 60).pid, "--duration", 3.6)
    assert "recording, 3 of 3.6 s" in done.stderr or "recording, 4 of 3.6 s" in done.stderr
    assert done.stdout == ""
