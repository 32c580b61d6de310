"""Where the built programs are, and running hitmap on them."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any, Sequence

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("HITMAP_BUILD", SOURCE / "build")).resolve()
HITMAP = BUILD / "tool" / "hitmap"
ENGINE = BUILD / "testprogs" / "snapshot" / "snapshot-engine"
ENGINE_MODEL = ENGINE.with_name("snapshot-engine-model")
SHARING = BUILD / "testprogs" / "sharing"
WORKLOAD = BUILD / "testprogs" / "bench" / "workload"

Report = dict[str, Any]
Words = Sequence[str | Path | int | float]


def words(*parts: str | Path | int | float) -> list[str]:
    return [str(part) for part in parts]


def run_checked(command: Words, **options: Any) -> subprocess.CompletedProcess[str]:
    """Keeps its output, which a failure shows."""
    done = subprocess.run(words(*command), capture_output=True, text=True, **options)
    if done.returncode != 0:
        raise RuntimeError(f"{' '.join(words(*command))} ended with status {done.returncode}: {done.stderr}")
    return done


def profile(arguments: Words, folder: Path) -> tuple[Report, str]:
    """Runs `hitmap run` in the folder. Returns the report and the command's output."""
    done = run_checked([HITMAP, "run", "--format", "json", "-o", "report.json", *arguments], cwd=folder, timeout=300)
    return json.loads((folder / "report.json").read_text()), done.stdout


def findings(report: Report) -> list[Report]:
    return [line for line in report["lines"] if line["verdict"] != "unconfirmed"]
