"""The time and memory that one command takes."""

import os
import resource
import shutil
import time
from pathlib import Path
from typing import NamedTuple

from build_tree import Words, run_checked


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # in the process and all that it waited for
    megabytes: float  # resident at most, in any one of them
    output: str


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(command: Words, folder: Path) -> Cost:
    """GNU time measures the memory, since a child of this process would start at this process's size."""
    if not shutil.which("time"):
        raise RuntimeError("time is not installed")
    cpu_before, began = cpu_seconds_of_children(), time.perf_counter()
    done = run_checked(["time", "-f", "%M", "-o", "peak", *command], cwd=folder,
                       env={**os.environ, "HOME": str(folder)})
    return Cost(time.perf_counter() - began, cpu_seconds_of_children() - cpu_before,
                int((folder / "peak").read_text()) / 1024, done.stdout)
