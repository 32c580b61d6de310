"""Programs under the model: they wait in every way, never hang, and are not harmed."""

import errno
import os
import signal
import subprocess
from pathlib import Path

import pytest

from build_tree import ENGINE_MODEL, HITMAP, SHARING, words
from model_support import counts, lines_on, model_program, modelled, record, require_model, transfers
from support import PROGRAMS, assert_refused, compile_c, hitmap, json_report, wait_for

KILLED = 128 + signal.SIGKILL
ORDERED = ["mutex", "condition", "rwlock", "barriers", "spinlock", "semaphores", "c11_spin", "builtin_spin",
           "volatile_spin", "sleeping", "polling", "pipes"]


def waiting(compiler="gcc"):
    return model_program("waiting.c", compiler=compiler)


def notes_of(report):
    return " ".join(report["notes"])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("case", ORDERED)
def test_each_way_to_wait_excludes_and_repeats(case, compiler):
    (first, done), (second, _) = (record("--", waiting(compiler), case, 40) for _ in range(2))
    assert done.stdout == "total 160\n"
    assert transfers(first, "total") > 0
    assert counts(first) == counts(second) and "may vary" not in notes_of(first)


@pytest.mark.parametrize("case", ORDERED)
def test_run_by_itself_it_behaves_normally(case):
    done = subprocess.run([waiting(), case, "5"], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (0, "total 20\n", "")
    assert list(Path().iterdir()) == []


def test_a_spin_in_assembly_ends_and_is_said_to_be_unseen():
    report, done = record("--", waiting(), "assembly_spin", 10)
    assert done.stdout == "total 40\n"
    assert "inline assembly or uninstrumented code in assembly_spin_work" in report["coverage"]["gap"]
    assert "those inside libc.so.6" in notes_of(report)


@pytest.mark.parametrize("case", ["unknown_call", "reader_left_behind", "other_programs"])
def test_a_thread_that_blocks_in_the_kernel_does_not_hold_up_the_rest(case):
    silent, writer = os.pipe()
    _, done = record("--", waiting(), case, 1000, stdin=silent)
    os.close(silent), os.close(writer)
    assert done.stdout == "total 4000\n"


@pytest.mark.parametrize("case, status, output", [
    ("restarted_read", 0, "at the call\nread 1\n"),
    ("cancelled_threads", 0, "cancelled\n" * 3),
    ("own_signal_descriptor", 0, f"signal {signal.SIGUSR1:d}\n"),
    ("unread_socket", 0, "sent\n"),
    ("cloned_child", 0, "blocked 0 1\n"),
    ("loader_error", 0, "kept\n"),
    ("alarm_over_exec", 128 + signal.SIGALRM, ""),
])
def test_it_behaves_as_it_would_have(case, status, output):
    require_model()
    plain = compile_c("plain", PROGRAMS / "system_calls.c", "-ldl")
    assert subprocess.run([plain, case], capture_output=True, text=True).stdout == output
    assert record("--", model_program("system_calls.c", "-ldl"), case, status=status)[1].stdout == output


@pytest.mark.parametrize("case", ["woken_by_signal", "told_by_signal"])
def test_a_wait_that_a_signal_can_end_is_no_deadlock(case, spawn):
    recorder = spawn(HITMAP, "record", "--", waiting(), case, 10, stdout=subprocess.PIPE,
                     stderr=subprocess.PIPE)
    assert recorder.stdout.readline() == "waiting\n"
    next(line for line in recorder.stderr if "may be a deadlock" in line)
    os.kill(child_of(recorder), signal.SIGUSR1)
    assert (recorder.stdout.read(), recorder.wait()) == ("total 40\n", 0)


def child_of(recorder):
    """The recorded program, among the recorder's helper processes."""
    children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
    return next(int(child) for child in children if Path(f"/proc/{child}/comm").read_text() == "waiting\n")


def test_a_thousand_and_twenty_four_threads_get_a_core_each():
    report, done = record("--", waiting(), "crowd", 1024)
    assert done.stdout == "total 1024\n"
    assert (report["totals"]["cpus"], lines_on(report, "total")[0]["threads"]) == (1025, 1025)
    assert transfers(report, "total") == 1024


def test_a_carrier_that_is_starved_of_cpu_is_not_overrun_by_the_watchdog(spawn):
    cpu = {min(os.sched_getaffinity(0))}
    for _ in range(3):
        spawn("sh", "-c", "while :; do :; done", preexec_fn=lambda: os.sched_setaffinity(0, cpu))
    runs = [record("--", ENGINE_MODEL, "--clients", 256, "--transactions", 256,
                   preexec_fn=lambda: os.sched_setaffinity(0, cpu))[0]["model"] for _ in range(3)]
    assert runs[0] == runs[1] == runs[2]


def test_a_further_thread_is_refused_with_the_reason():
    _, done = record("--", waiting(), "crowd", 1025, status=3)
    assert "1,024 cores" in done.stderr


@pytest.mark.parametrize("case, others, phrases", [
    ("crossed_mutexes", 0, ["Thread 1 (waiting) waits for the mutex first_lock, which thread 2 holds, in cross_mutexes",
                            "Thread 2 (waiting) waits for the mutex second_lock, which thread 1 holds",
                            "Thread 0 (waiting) waits to join thread 1"]),
    ("crossed_mutexes", 1, ["which thread 2 holds", "which thread 1 holds"]),
    ("crossed_spinlocks", 0, ["Thread 1 (waiting) waits for the spinlock spinlocks"]),
    ("lost_wakeup", 0, ["Thread 2 (waiting) waits on the condition changed"]),
])
def test_a_deadlock_is_reported_with_its_threads(case, others, phrases):
    report, done = record("--", waiting(), case, others, status=KILLED)
    for phrase in ["Deadlock", *phrases]:
        assert phrase in done.stderr and phrase in notes_of(report)


def test_the_program_outlives_a_killed_recorder(spawn):
    recorder = spawn(HITMAP, "record", "--", waiting(), "mutex", 300000, stdout=subprocess.PIPE)
    wait_for(lambda: Path("hitmap.data").exists() and Path("hitmap.data").stat().st_size > 1000)
    recorder.kill()
    assert recorder.stdout.read() == "total 1200000\n"


def test_the_program_runs_on_when_the_duration_ends():
    _, done = record("--duration", 0.01, "--", waiting(), "mutex", 50000)
    assert done.stdout == "total 200000\n"


def test_a_recording_stops_growing_at_its_limit_and_a_whatif_says_so():
    require_model()
    report, done = record("--max-size", "200K", "--", ENGINE_MODEL, "--clients", 8, "--transactions", 20000)
    assert "20000 commits" in done.stdout and "size limit" in done.stderr
    assert 100 << 10 < Path("hitmap.data").stat().st_size <= 200 << 10
    assert not report["complete"] and transfers(report) > 0
    done = hitmap("whatif", "--stride", "ProcSlot=64")
    assert done.returncode == 0 and "incomplete: the recording reached its size limit" in done.stdout


def test_a_launcher_may_start_the_program():
    assert modelled("--", "sh", "-c", f"{waiting()} mutex 50 && {waiting()} mutex 50")["totals"]["threads"] == 10


def test_it_needs_no_perf_events():
    deny = compile_c("deny", PROGRAMS / "deny.c")
    subprocess.run(words(deny, errno.EPERM, HITMAP, "record", "--", waiting(), "mutex", 50), check=True)
    assert json_report()["source"] == "model"


def test_an_ordinary_binary_is_refused_with_how_to_rebuild_it():
    require_model()
    assert_refused(hitmap("record", "--source", "model", "--", SHARING / "one_counter.O2"), "one_counter.O2",
                   "CC='hitmap cc gcc'")
    assert not Path("hitmap.data").exists()
    assert_refused(hitmap("record", "--source", "model", "--", "sh", "-c", "true"), "CC='hitmap cc gcc'", status=125)


@pytest.mark.parametrize("flags, phrase", [
    (["--source", "model", "-p", os.getpid()], "cannot attach"),
    (["--cores", 0, "true"], "--cores takes"),
    (["--cores", 1025, "true"], "1024"),
    (["--sockets", 65, "true"], "--sockets takes"),
    (["--cores", 2, "--sockets", 4, "true"], "fewer than the 4 sockets"),
    (["--source", "watch", "--sockets", 2, "true"], "is for the model source"),
    (["--max-size", "1K", "true"], "--max-size takes"),
    (["--max-size", "2 potatoes", "true"], "--max-size takes"),
    (["--source", "model", "--rate", 100, "true"], "no --rate"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_flags(flags, phrase):
    require_model()
    assert_refused(hitmap("record", *flags), phrase)
