"""Fixtures for the end-to-end scenarios. HITMAP_BUILD names the build folder to test."""

import subprocess
import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "testprogs" / "bench"))
pytest.register_assert_rewrite("installation", "support")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Every test runs in an empty folder of its own."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def watchpoints():
    # Not at the top, since the path and the rewriting of its assertions are set up there.
    from support import require_watchpoints
    require_watchpoints()


@pytest.fixture
def spawn():
    """Starts a process that is killed, by its id, when the test ends."""
    started = []

    def start(*command, **options):
        started.append(subprocess.Popen([str(word) for word in command], text=True, **options))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
