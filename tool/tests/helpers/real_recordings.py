"""Public perf.data files from real CPUs. They are not part of the project: HITMAP_RECORDINGS names their folder."""

import os
from pathlib import Path

import pytest


def real_recording(name):
    folder = os.environ.get("HITMAP_RECORDINGS")
    if not folder or not Path(folder, f"{name}.data").exists():
        pytest.skip(f"there is no {name}.data; set HITMAP_RECORDINGS to a folder that has it")
    return Path(folder, f"{name}.data")
