"""A launched command gets each signal as often as it was sent, whoever else it was sent to."""

import contextlib
import fcntl
import os
import shlex
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest

from build_tree import HITMAP, words
from model_support import model_program
from steering import PIPES, recording_by
from support import json_report, plain_program, require, require_perf, wait_for
from windows import state_of

ENDINGS = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM]


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def heed_signals():
    for number in [*ENDINGS, signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU]:
        signal.signal(number, signal.SIG_DFL)


class Job:
    """programs/signalled.c under hitmap, in a session of their own."""

    def __init__(self, spawn, *arguments, way="watch", through=()):
        command, environment = recording_by(way)
        program = (model_program if way == "model" else plain_program)("signalled.c")
        self.process = spawn(*through, *command, "--", program, *arguments, env=environment, **PIPES,
                             start_new_session=True, preexec_fn=heed_signals)
        self.program = int(self.process.stdout.readline().split()[1])
        self.recorder = children_of(self.process.pid)[0] if through else self.process.pid

    def next_signal(self):
        return int(self.process.stdout.readline())

    def assert_got_only(self, *numbers, status=0):
        """hitmap passes signals on in order, so a last one of another number shows that no more are to come."""
        assert [self.next_signal() for _ in numbers] == list(numbers)
        last = next(number for number in ENDINGS if number not in numbers)
        os.kill(self.recorder, last)
        assert self.next_signal() == last
        assert (self.process.communicate(timeout=30)[0], self.process.returncode) == ("", status)
        assert json_report()["complete"]


def to_hitmap(job, number):
    os.kill(job.recorder, number)


def to_the_group(job, number):
    os.killpg(job.process.pid, number)


def down_the_tree(job, number):
    for pid in [job.recorder, *children_of(job.recorder)]:
        with contextlib.suppress(ProcessLookupError):  # the guardian goes when the recording ends
            os.kill(pid, number)
        time.sleep(0.005)


def up_the_tree(job, number):
    for pid in [*children_of(job.recorder), job.recorder]:
        os.kill(pid, number)


def to_those_that_match(job, number, file, text):
    """What pkill does, within the job."""
    for pid in [*children_of(job.recorder), job.recorder]:
        if text in Path(f"/proc/{pid}/{file}").read_text():
            os.kill(pid, number)


def by_hitmaps_name(job, number):
    to_those_that_match(job, number, "comm", "hitmap")


def by_hitmaps_arguments(job, number):
    to_those_that_match(job, number, "cmdline", "--source")


def by_the_commands_arguments(job, number):
    to_those_that_match(job, number, "cmdline", "signalled")


@pytest.mark.parametrize("number", ENDINGS)
@pytest.mark.parametrize("send", [to_hitmap, to_the_group])
def test_each_kind_of_signal_arrives_once(send, number, spawn):
    job = Job(spawn)
    send(job, number)
    job.assert_got_only(number)


@pytest.mark.parametrize("send", [down_the_tree, up_the_tree, by_hitmaps_name, by_hitmaps_arguments,
                                  by_the_commands_arguments])
def test_a_signal_arrives_once_however_its_receivers_were_picked(send, spawn):
    job = Job(spawn)
    wait_for(lambda: [Path(f"/proc/{pid}/cmdline").read_text()[:7] for pid in children_of(job.recorder)]
             .count("witness") == 2)
    send(job, signal.SIGTERM)
    job.assert_got_only(signal.SIGTERM)


@pytest.mark.parametrize("send", [to_hitmap, to_the_group, down_the_tree])
def test_a_signal_arrives_once_though_the_command_has_left_the_group(send, spawn):
    job = Job(spawn, "leave")
    send(job, signal.SIGTERM)
    job.assert_got_only(signal.SIGTERM)


@pytest.mark.parametrize("way", ["pmu", "heap", "model"])
def test_a_signal_to_the_group_arrives_once_with_every_source(way, spawn):
    job = Job(spawn, way=way)
    to_the_group(job, signal.SIGTERM)
    job.assert_got_only(signal.SIGTERM)


@pytest.mark.parametrize("first", [to_hitmap, to_the_group])
@pytest.mark.parametrize("second", [to_hitmap, to_the_group])
@pytest.mark.sanitized
def test_two_signals_arrive_as_two(first, second, spawn):
    job = Job(spawn)
    first(job, signal.SIGTERM)
    time.sleep(0.1)
    second(job, signal.SIGTERM)
    job.assert_got_only(signal.SIGTERM, signal.SIGTERM)


def test_a_signal_arrives_once_though_the_job_was_stopped_and_only_hitmap_is_continued(spawn):
    job = Job(spawn)
    to_the_group(job, signal.SIGSTOP)
    wait_for(lambda: state_of(job.recorder) == "T")
    to_the_group(job, signal.SIGTERM)
    os.kill(job.program, signal.SIGCONT)
    time.sleep(0.3)
    to_hitmap(job, signal.SIGCONT)
    job.assert_got_only(signal.SIGTERM)


@pytest.mark.parametrize("flags", [[], ["--foreground"]])
@pytest.mark.live
def test_the_signal_of_timeout_arrives_once(flags, spawn):
    require("timeout")
    job = Job(spawn, through=["timeout", *flags, 600])
    job.process.send_signal(signal.SIGALRM)  # as when its time is up
    job.assert_got_only(signal.SIGTERM, status=124)


def test_nothing_of_hitmap_outlives_it_when_it_is_killed(spawn):
    job = Job(spawn)
    helpers = set(children_of(job.recorder)) - {job.program}
    to_hitmap(job, signal.SIGKILL)
    wait_for(lambda: all(state_of(pid) in "ZX" for pid in helpers))
    assert len(helpers) >= 2 and job.process.communicate("on\n", timeout=30)[0] == "read on\n"


class Terminal:
    """A pseudo-terminal that does not echo, with a command as the leader of its session."""

    def __init__(self, spawn, *command, **options):
        require_perf()
        self.master, slave = os.openpty()
        modes = termios.tcgetattr(slave)
        modes[3] = modes[3] & ~termios.ECHO | termios.NOFLSH
        termios.tcsetattr(slave, termios.TCSANOW, modes)
        os.set_blocking(self.master, False)
        self.unread = ""

        def take_terminal():
            heed_signals()
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        self.leader = spawn(*command, **{"stdin": slave, "stdout": slave, "stderr": slave, **options},
                            start_new_session=True, preexec_fn=take_terminal)
        os.close(slave)

    def type(self, text):
        os.write(self.master, text.encode())

    def read_until(self, text):
        """Returns what came before it."""
        def has_come():
            with contextlib.suppress(BlockingIOError):
                self.unread += os.read(self.master, 4096).decode()
            return text in self.unread
        wait_for(has_come)
        before, _, self.unread = self.unread.partition(text)
        return before


def test_a_pipeline_at_a_shell_reads_the_terminal_and_obeys_its_keys(spawn):
    terminal = Terminal(spawn, "bash", "--norc", "--noediting", "+o", "history", "-i")
    command = shlex.join(words(HITMAP, "record", "--", plain_program("signalled.c")))
    terminal.type(f"{command} 2>/dev/null | (trap '' INT QUIT TERM; exec cat)\n")
    terminal.read_until("pid ")
    program = int(terminal.read_until("\r\n"))
    recorder = os.tcgetpgrp(terminal.master)
    terminal.type("\x1a")
    terminal.read_until("Stopped")
    assert (state_of(recorder), state_of(program)) == ("T", "T")
    terminal.type("fg\n")
    wait_for(lambda: state_of(program) != "T")
    terminal.type("typed\n")
    terminal.read_until("read typed\r\n")
    for key, number in ("\x03", signal.SIGINT), ("\x03", signal.SIGINT), ("\x1c", signal.SIGQUIT):
        terminal.type(key)
        assert terminal.read_until("\r\n") == f"{number:02}"
    os.kill(recorder, signal.SIGTERM)
    assert terminal.read_until("\r\n") == f"{signal.SIGTERM:02}"
    terminal.type("\x04echo status ${PIPESTATUS[0]}\n")
    terminal.read_until("status 0")
    os.close(terminal.master)
    assert json_report()["complete"]


def test_a_hangup_reaches_the_command_though_the_kernel_tells_only_the_sessions_leader(spawn):
    terminal = Terminal(spawn, HITMAP, "record", "--", "sh", "-c", "echo started; exec sleep 60",
                        stderr=subprocess.DEVNULL)
    terminal.read_until("started")
    os.close(terminal.master)
    assert terminal.leader.wait(30) == 128 + signal.SIGHUP
