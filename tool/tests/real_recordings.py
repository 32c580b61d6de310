"""Public perf.data files from real CPUs. They are not part of the project: HITMAP_RECORDINGS names their folder."""

import os
from pathlib import Path

import pytest

from build_tree import SOURCE


def real_recording(name):
    path = Path(os.environ.get("HITMAP_RECORDINGS", SOURCE.parent / "shared" / "recordings")) / f"{name}.data"
    if not path.exists():
        pytest.skip(f"there is no {path.name}; set HITMAP_RECORDINGS to a folder that has it")
    return path
