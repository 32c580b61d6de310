"""What the scenarios of check, layout and extract share."""

import functools
import json
import subprocess
from pathlib import Path

import pytest

from build_tree import HITMAP, words
from support import INCLUDE, hitmap, json_of, require

MAIN = "int main(void) { return 0; }\n"
TARGETS = ["i386", "aarch64", "ppc64le", "s390x"]


@functools.cache
def reads_dwarf():
    return "without libdw" not in hitmap("extract", HITMAP, "-o", "-", "no such type").stderr


def require_libdw():
    if not reads_dwarf():
        pytest.skip("this build has no libdw")


def run(*command, **options):
    require(command[0])
    return subprocess.run(words(*command), check=True, capture_output=True, text=True, **options).stdout


def build(output, source, *flags, compiler="cc"):
    """The source starts with the header, and gets a main unless it stays an object file."""
    path = Path(f"{Path(output).stem}.{'cpp' if '++' in compiler else 'c'}")
    path.write_text(f"#include <hitmap/layout.h>\n{source}\n{'' if '-c' in flags else MAIN}")
    run(compiler, "-I", INCLUDE, path, *flags, "-o", output)
    return output


def check(rules, *arguments, **options):
    Path("layout.rules").write_bytes(rules if isinstance(rules, bytes) else rules.encode())
    return hitmap("check", "--rules", "layout.rules", *arguments, **options)


def results(rules, *arguments):
    done = check(rules, "--format", "json", *arguments)
    assert done.returncode in (0, 1), done.stderr
    document = json.loads(done.stdout)
    assert done.returncode == (not document["passed"]) == (document["totals"]["broken"] > 0)
    return document["results"]


def outcomes(rules, *arguments):
    return [result["outcome"] for result in results(rules, *arguments)]


def layout(*arguments):
    return json_of("layout", *arguments)


def fields(document, *keys):
    """Of the first type."""
    return {field["name"]: tuple(field[key] for key in keys) for field in document["types"][0]["fields"]}
