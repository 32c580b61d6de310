"""Recording programs/steered.c, which goes on until it is told to end, by each source."""

import functools
import json
import os
import subprocess
import time
from pathlib import Path

import pytest

import fake_pmu
import postgres
from build_tree import HITMAP
from model_support import built_programs, model_program
from support import PROGRAMS, compile_c, hitmap, require_perf, wait_for

WAYS = ["watch", "pmu", "heap", "model", "model with heap"]
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


@functools.cache
def steered():
    return compile_c(Path(built_programs().name) / "steered", "-g", PROGRAMS / "steered.c")


@functools.cache
def pmu_library():
    return fake_pmu.build_library(Path(built_programs().name))


def program_for(way):
    return model_program("steered.c") if "model" in way else steered()


def recording_by(way):
    """The start of a command line, and its environment."""
    require_perf()
    source = "watch" if way == "heap" else way.split()[0]
    environment = fake_pmu.Machine(pmu_library(), "Skylake").environment if way == "pmu" else dict(os.environ)
    return [HITMAP, "record", "--source", source, *(["--heap"] if "heap" in way else [])], environment


def start(spawn, *command, **options):
    """Returns the process, and the pid of the program within it, once that is at work."""
    process = spawn(*command, **PIPES, **options)
    return process, int(process.stdout.readline())


def launch(spawn, way, *flags, program=None, **options):
    command, environment = recording_by(way)
    return start(spawn, *command, *flags, "--", program or program_for(way), env=environment, **options)


def tell(process, command):
    print(command, file=process.stdin, flush=True)
    return int(process.stdout.readline())


def assert_ends_well(process):
    """The program still gets on, and then ends with its right output."""
    calls = tell(process, "calls")
    wait_for(lambda: tell(process, "calls") > calls + 1000)
    process.stdin.close()
    assert process.stdout.readline() == "all counted\n"


def report_so_far():
    time.sleep(0.1)
    done = hitmap("report", "--format", "json")
    return json.loads(done.stdout) if done.returncode == 0 else {"lines": []}


def wait_until_named(name="genuine"):
    """Its line need not have a verdict yet, for which the threads would have to run at once."""
    wait_for(lambda: any(name in " ".join(line["objects"]) for line in report_so_far()["lines"]), 60)


def other_user():
    """Arguments for subprocess."""
    if os.geteuid() != 0:
        pytest.skip("needs two users, and so root")
    return postgres.as_ordinary_user()


def require_namespaces():
    trial = subprocess.run(["unshare", "--pid", "--fork", "--mount-proc", "true"], capture_output=True, text=True)
    if trial.returncode != 0:
        pytest.skip(trial.stderr.strip())
