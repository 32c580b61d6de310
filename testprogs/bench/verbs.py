"""Running hitmap's verbs from a benchmark."""

import json
from pathlib import Path

from build_tree import HITMAP, Report, Words, run_checked


def hitmap(*arguments: str | Path | int | float) -> str:
    return run_checked([HITMAP, *arguments]).stdout


def result_of(verb: str, *arguments: str | Path | int | float) -> Report:
    result: Report = json.loads(hitmap(verb, "--format", "json", *arguments))
    return result


def record(path: Path, command: Words) -> str:
    """Returns the command's output."""
    return hitmap("record", "--source", "watch", "-o", path, "--", *command)
