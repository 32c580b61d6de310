"""`meson install`, and the layout header in other people's builds. release_routes.py builds the project anew."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from build_tree import SOURCE
from installation import assert_heap_works, assert_model_works, install_build, shell
from layouts import MAIN, fields, layout, require
from model_support import require_model
from support import INCLUDE, assert_refused

TABLED = """
typedef struct { long head, tail; } Queue;
Queue queue;
HITMAP_LAYOUT(Queue, head, tail);
HITMAP_GLOBAL(queue, Queue);
""" + MAIN


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return install_build(tmp_path_factory.mktemp("install"))


def assert_tabled(program):
    assert list(fields(layout("--no-extract", program, "Queue"))) == ["head", "tail"]


@pytest.mark.parametrize("assert_works", [assert_heap_works, assert_model_works])
def test_the_runtimes_are_found_in_a_moved_prefix(installed, assert_works):
    assert_works(installed)


def test_a_prefix_that_a_program_could_not_search_is_refused(installed):
    require_model()
    odd = Path(shutil.copytree(installed.prefix, "a:b", symlinks=True)).resolve()
    tool = odd / installed.file("hitmap").relative_to(installed.prefix)
    Path("main.c").write_text(MAIN)
    assert_refused(subprocess.run([tool, "cc", "gcc", "main.c"], capture_output=True, text=True), odd, "colon")


def test_the_installed_layout_header_links_nothing(installed):
    assert installed.pkg_config("--libs", "hitmap-layout") == []
    [flag] = installed.pkg_config("--cflags", "hitmap-layout")
    assert Path(flag.removeprefix("-I")).resolve() == installed.prefix / "include"
    Path("main.c").write_text("#include <hitmap/layout.h>" + TABLED)
    shell("cc", flag, "main.c", "-o", "program")
    assert_tabled("program")


@pytest.mark.parametrize("compiler, source", [("cc", "main.c"), ("c++", "main.cpp")])
def test_the_layout_header_works_as_one_copied_file(compiler, source):
    shutil.copy(INCLUDE / "hitmap" / "layout.h", "tables.h")
    Path(source).write_text('#include "tables.h"' + TABLED)
    shell(compiler, "-nostdinc", "-Wall", "-Wextra", "-Werror", source, "-o", "program")
    assert_tabled("program")


def test_as_a_subproject_it_needs_builds_and_installs_nothing(folder):
    Path("subprojects").mkdir()
    Path("subprojects/hitmap").symlink_to(SOURCE)
    Path("main.c").write_text("#include <hitmap/layout.h>" + TABLED)
    Path("meson.build").write_text("""project('user', 'c')
executable('program', 'main.c', dependencies: dependency('hitmap-layout', fallback: 'hitmap'), install: true)
""")
    log = shell("meson", "setup", "build", "--prefix", folder / "prefix", PKG_CONFIG="false")
    assert "Build targets in project: 1\n" in log and "hitmap| Run-time dependency" not in log
    shell("meson", "install", "-C", "build")
    assert [path for path in Path("prefix").rglob("*") if path.is_file()] == [Path("prefix/bin/program")]
    assert_tabled("prefix/bin/program")


def test_a_plain_setup_needs_no_tool_of_the_tests(folder):
    needed = ["cc", "ar", "as", "ld", "ninja", "pkg-config", "sh", "echo"]
    require("meson", *needed)
    Path("bin").mkdir()
    for name in needed:
        Path("bin", name).symlink_to(shutil.which(name))
    log = shell(shutil.which("meson"), "setup", "build", SOURCE, PATH=str(folder / "bin"))
    assert re.search(r"Program pytest-3 .*found: NO", log)
