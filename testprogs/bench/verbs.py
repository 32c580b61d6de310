"""Running hitmap's verbs from a benchmark."""

import json
import subprocess
from pathlib import Path

from build_tree import HITMAP, Report, Words, words


def hitmap(*arguments: str | Path | int | float) -> str:
    done = subprocess.run(words(HITMAP, *arguments), capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"hitmap {arguments[0]} ended with status {done.returncode}: {done.stderr}")
    return done.stdout


def result_of(verb: str, *arguments: str | Path | int | float) -> Report:
    result: Report = json.loads(hitmap(verb, "--format", "json", *arguments))
    return result


def record(path: Path, command: Words) -> str:
    """Returns the command's output."""
    return hitmap("record", "--source", "watch", "-o", path, "--", *command)
