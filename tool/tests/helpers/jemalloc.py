"""Running a scenario over Debian's jemalloc."""

import ctypes.util

import pytest


def preload_jemalloc(monkeypatch):
    name = ctypes.util.find_library("jemalloc")
    if not name:
        pytest.skip("libjemalloc2 is not installed")
    monkeypatch.setenv("LD_PRELOAD", name)
