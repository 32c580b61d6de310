"""A full disk, a closed pipe, and who may read or redirect what hitmap writes."""

import contextlib
import os
import resource
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from build_tree import HITMAP, words
from pages import write_slots
from steering import (PIPES, WAYS, assert_ends_well, launch, other_user, program_for, recording_by,
                      require_namespaces, tell)
from support import assert_refused, hitmap, json_report, require_perf, wait_for


@pytest.fixture(autouse=True)
def perf():
    require_perf()


@pytest.fixture
def disk(spawn):
    """A small file system. It is mounted in a namespace, so that it goes with the process that holds it."""
    require_namespaces()
    os.mkdir("disk")
    holder = spawn("unshare", "--mount", "sh", "-c", "mount -t tmpfs -o size=4m none disk && echo && exec sleep 600",
                   stdout=subprocess.PIPE)
    assert holder.stdout.readline()
    return Path(f"/proc/{holder.pid}/cwd/disk")


def fill(disk):
    with open(disk / "filler", "ab", buffering=0) as filler, contextlib.suppress(OSError):
        while True:
            filler.write(bytes(1 << 16))


def record_something(path="hitmap.data"):
    assert hitmap("record", "-o", path, "true").returncode == 0
    return Path(path).read_bytes()


def mode_of(path):
    return stat.S_IMODE(os.stat(path).st_mode)


def test_a_full_disk_is_known_before_the_start(disk):
    earlier = record_something(disk / "data")
    fill(disk)
    for path in disk / "data", "/dev/full":
        assert_refused(hitmap("record", "-o", path, "touch", "ran"), "No space left")
    assert not Path("ran").exists()
    assert (disk / "data").read_bytes() == earlier and sorted(os.listdir(disk)) == ["data", "filler"]


@pytest.mark.parametrize("way", WAYS)
def test_a_disk_that_fills_up_costs_neither_the_program_nor_the_earlier_recording(way, disk, spawn):
    earlier = record_something(disk / "data")
    command, environment = recording_by(way)
    # The symbols of hitmap's own libraries are more than the file's last page can take.
    script = 'read go; "$1" --version >/dev/null; exec "$0"'
    recorder = spawn(*command, "-o", disk / "data", "sh", "-c", script, program_for(way), HITMAP,
                     env=environment, stderr=subprocess.PIPE, **PIPES)
    wait_for((disk / "data.earlier").exists)
    fill(disk)
    tell(recorder, "go")
    assert_ends_well(recorder)
    said = recorder.stderr.read()
    assert recorder.wait() == 125 and "No space left" in said and "kept as" in said
    assert (disk / "data.earlier").read_bytes() == earlier and not json_report(disk / "data")["complete"]


def test_a_whole_recording_lets_go_of_the_one_that_it_replaced_and_of_no_other():
    record_something()
    Path("hitmap.data.earlier").write_text("from a run that failed")
    record_something()
    assert sorted(os.listdir()) == ["hitmap.data", "hitmap.data.earlier"]
    assert Path("hitmap.data.earlier").read_text() == "from a run that failed"


def test_a_full_disk_costs_no_earlier_report_and_leaves_no_temporary_file(disk):
    recording = record_something()
    (disk / "report").write_text("the last report")
    fill(disk)
    assert_refused(hitmap("report", "-o", disk / "report"), "No space left")
    piped = subprocess.run(words(HITMAP, "report", "/dev/stdin"), input=recording, capture_output=True,
                           env={**os.environ, "TMPDIR": str(disk)})
    assert piped.returncode == 2 and b"No space left" in piped.stderr
    done = hitmap("run", "-o", disk / "report", "true")
    assert done.returncode == 125 and "No space left" in done.stderr and json_report()["complete"]
    assert (disk / "report").read_text() == "the last report" and sorted(os.listdir(disk)) == ["filler", "report"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_an_early_end_leaves_no_temporary_file(ending, spawn):
    Path("report").write_text("the last report")
    reporter = spawn(HITMAP, "report", "-", "-o", "report", stdin=subprocess.PIPE)
    # More than a pipe holds, so it has opened its output and is reading.
    reporter.stdin.write("PERFILE2" + "x" * (1 << 20))
    reporter.send_signal(ending)
    assert reporter.wait() == -ending
    assert os.listdir() == ["report"] and Path("report").read_text() == "the last report"


def test_a_killed_run_leaves_only_its_recording(spawn):
    runner = spawn(HITMAP, "run", "-o", "report", "cat", stdin=subprocess.PIPE)
    wait_for(Path("hitmap.data").exists)
    runner.kill()
    runner.communicate()
    assert os.listdir() == ["hitmap.data"]


def test_a_long_report_reaches_its_file_whole():
    arguments = ["report", write_slots("slots.data", lines=200, step=0), "--format", "json"]
    assert hitmap(*arguments, "-o", "report").returncode == 0
    text = Path("report").read_text()
    assert len(text) > 1 << 20 and text == hitmap(*arguments).stdout


def test_a_report_stays_as_private_as_the_one_that_it_replaces():
    record_something()
    Path("report").touch(0o640)
    assert hitmap("report", "-o", "report", umask=0o022).returncode == 0
    assert mode_of("report") == 0o640


def limit_files():
    resource.setrlimit(resource.RLIMIT_FSIZE, (400, 400))


def test_a_limit_on_file_size_is_an_error_and_no_signal(spawn):
    recorder, _ = launch(spawn, "watch", preexec_fn=limit_files, stderr=subprocess.PIPE)
    assert_ends_well(recorder)
    assert recorder.wait() == 125 and "cannot write hitmap.data: File too large" in recorder.stderr.read()
    assert not json_report()["complete"]
    assert_refused(hitmap("record", "--heap", "true", preexec_fn=limit_files), "File too large")


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("way", WAYS)
def test_a_recording_survives_a_closed_standard_error(way, closed_pipe, spawn):
    # A delay that outlasts the program draws a warning before the recording's end.
    recorder, _ = launch(spawn, way, "--delay", 1000, stderr=closed_pipe)
    assert_ends_well(recorder)
    assert recorder.wait() == 0 and json_report()["complete"]


def test_a_report_into_a_closed_pipe_leaves_the_recording_and_the_status(closed_pipe):
    assert subprocess.run(words(HITMAP, "run", "sh", "-c", "exit 7"), stdout=closed_pipe).returncode == 7
    assert json_report()["complete"]


def test_a_recording_into_a_pipe_that_closes_fails_and_the_program_goes_on(spawn):
    reader, writer = os.pipe()
    recorder, _ = launch(spawn, "watch", "-o", f"/dev/fd/{writer}", pass_fds=[writer], stderr=subprocess.PIPE)
    os.close(reader)
    os.close(writer)
    assert_ends_well(recorder)
    assert recorder.wait() == 125 and "Broken pipe" in recorder.stderr.read()


def test_no_message_gets_into_the_recording_when_a_stream_is_not_open():
    assert hitmap("record", "--delay", 1000, "true", preexec_fn=lambda: os.close(2)).returncode == 0
    assert b"hitmap: " not in Path("hitmap.data").read_bytes() and json_report()["complete"]


@pytest.mark.parametrize("umask", [0, 0o022, 0o777])
def test_a_recording_is_private_whatever_was_there_and_whatever_the_umask(umask):
    for name in "old", "redirected":
        Path(name).touch()
        os.chmod(name, 0o666)
    with open("old", "rb") as held, open("redirected", "wb") as stream:
        for arguments in ["record", "-o", "new"], ["run", "--data", "old"]:
            assert hitmap(*arguments, "true", umask=umask).returncode == 0
        subprocess.run(words(HITMAP, "record", "-o", "/dev/stdout", "true"), stdout=stream, umask=umask, check=True)
        assert held.read() == b""
    assert [mode_of(name) for name in ("new", "old", "redirected")] == [0o600] * 3


def test_a_spooled_recording_is_private_and_has_no_name(spawn, folder):
    recording = record_something()
    os.mkdir("spool")
    reader = spawn(HITMAP, "report", "/dev/stdin", stdin=subprocess.PIPE, umask=0,
                   env={**os.environ, "TMPDIR": str(folder / "spool")})
    os.write(reader.stdin.fileno(), recording[:20])

    def spooled():
        with contextlib.suppress(FileNotFoundError):
            return [fd for fd in Path(f"/proc/{reader.pid}/fd").iterdir() if os.readlink(fd).endswith("(deleted)")
                    and "/spool/" in os.readlink(fd)]
    wait_for(spooled)
    assert mode_of(spooled()[0]) == 0o600 and os.listdir("spool") == []


@pytest.mark.parametrize("arguments", [["record", "-o", "bait", "true"], ["run", "--data", "bait", "true"],
                                       ["run", "-o", "bait", "true"], ["record", "-o", "own", "true"]])
@pytest.mark.parametrize("bait", ["link", "dangling link", "FIFO"])
def test_what_another_user_planted_at_the_path_is_refused(arguments, bait):
    Path("precious").write_text("kept")
    if bait == "FIFO":
        os.mkfifo("bait")
    else:
        os.symlink("precious" if bait == "link" else "absent", "bait")
    os.lchown("bait", other_user()["user"], -1)
    os.symlink("bait", "own")
    assert_refused(hitmap(*arguments), "bait is another user's")
    assert Path("precious").read_text() == "kept" and sorted(os.listdir()) == ["bait", "own", "precious"]
