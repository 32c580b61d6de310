"""From a live address to a field's name, by each kind of binding and without any."""

import json
import shutil
import subprocess

import pytest

from build_tree import ENGINE, HITMAP, findings
from support import (HARNESS, PROGRAMS, assert_refused, build_scenario, compile_c, fields_of, first_findings, hitmap,
                     json_report, patiently)

pytestmark = pytest.mark.usefixtures("watchpoints")


def given_tables():
    return compile_c("tables.o", "-c", "-I", HARNESS, PROGRAMS / "tally_tables.c")


@pytest.mark.parametrize("binding, expected", [
    ("global", {"tallies[0].hits", "tallies[1].hits"}),
    ("pointer", {"pointed[0].hits", "SecondTally.hits"}),
    ("path", {"table->items[0].hits", "table->items[1].hits"}),
    ("region", {"region[0].hits", "region[1].hits"}),
])
@pytest.mark.sanitized
def test_bindings_in_a_stripped_program(binding, expected, monkeypatch):
    monkeypatch.setenv("BINDING", binding)
    [line] = first_findings([build_scenario("bound.c", "-s", "-flto", "-Wl,--gc-sections")])
    assert fields_of(line) == expected
    assert {access["type"] for access in line["accesses"]} == {"Tally"}
    assert "16 -> 64 bytes each" in " ".join(line["advice"])


@pytest.mark.parametrize("flag", ["-no-pie", "-static"])
def test_other_kinds_of_executable(flag):
    [line] = first_findings([build_scenario("bound.c", flag)])
    assert fields_of(line) == {"tallies[0].hits", "tallies[1].hits"}


@pytest.mark.sanitized
def test_a_dlopened_library_brings_its_tables(monkeypatch):
    library = compile_c("plugin.so", "-shared", "-fPIC", "-s", "-I", HARNESS, PROGRAMS / "plugin.c")
    monkeypatch.setenv("BINDING", str(library))
    [line] = first_findings([build_scenario("bound.c", "-DUNTABLED", "-rdynamic")])
    assert fields_of(line) == {"plugin_tallies[0].hits", "plugin_tallies[1].hits"}
    assert {access["function"] for access in line["accesses"]} == {"plugin_work"}


@pytest.mark.sanitized
def test_reused_memory_gets_each_life_its_own_name_and_verdict(monkeypatch):
    monkeypatch.setenv("BINDING", "reuse")
    lines = first_findings([build_scenario("bound.c")], count=3)
    assert {line["objects"][0]: line["verdict"] for line in lines} == {
        "first": "false", "second": "true", "[anon]": "false"}
    assert len({line["address"] for line in lines}) == 1


def test_memory_that_mremap_moved_is_found(monkeypatch):
    monkeypatch.setenv("BINDING", "moved")
    [line] = first_findings([build_scenario("bound.c")])
    assert line["verdict"] == "false"


def test_a_region_declared_before_the_attach_is_named(spawn, monkeypatch):
    monkeypatch.setenv("BINDING", "region")
    target = spawn(build_scenario("bound.c"), 40, stdout=subprocess.PIPE)
    target.stdout.readline()

    def attempt(seconds):
        assert hitmap("record", "-p", target.pid, "--duration", seconds).returncode == 0
        return findings(json_report())
    assert fields_of(patiently(attempt)[0]) == {"region[0].hits", "region[1].hits"}


def test_without_tables_it_is_the_symbol_and_then_the_mapping():
    [line] = first_findings([build_scenario("bound.c", "-DUNTABLED")])
    assert (line["objects"], fields_of(line)) == (["tallies"], {"tallies+8", "tallies+24"})
    assert {access["type"] for access in line["accesses"]} == {None}

    [line] = first_findings([build_scenario("bound.c", "-DUNTABLED", "-s")])
    assert line["objects"] == [line["mapping"]]
    assert all(access["function"].startswith("program+0x") for access in line["accesses"])


def test_given_tables_name_a_program_that_has_none(monkeypatch):
    monkeypatch.setenv("BINDING", "pointer")
    [line] = first_findings([build_scenario("bound.c", "-DUNTABLED")], "--layout", given_tables())
    assert fields_of(line) == {"pointed[0].hits", "pointed[1].hits"}


def test_tables_given_to_report_add_globals_after_the_binary_is_gone():
    program = build_scenario("bound.c", "-DUNTABLED")
    first_findings([program])
    program.unlink()
    done = hitmap("report", "--format", "json", "--layout", given_tables())
    assert fields_of(findings(json.loads(done.stdout))[0]) == {"tallies[0].hits", "tallies[1].hits"}
    assert "cannot add them" in done.stderr


def test_a_recording_reports_the_same_elsewhere_without_its_binary(folder):
    program = build_scenario("bound.c", "-g")
    first_findings([program])
    before = hitmap("report").stdout
    program.unlink()
    (folder / "elsewhere").mkdir()
    shutil.move("hitmap.data", "elsewhere")
    assert hitmap("report", cwd="elsewhere").stdout == before
    assert "tallies[1].hits" in before and "hit_own_tally" in before


def test_a_symbol_that_no_binary_has_is_an_error(spawn):
    tables = given_tables()
    assert_refused(hitmap("record", "--layout", tables, "-p", spawn("sleep", 30).pid), "tables.o", "symbol")
    assert_refused(hitmap("record", "--layout", tables, "--", "true"), "tables.o", "symbol", status=125)
    assert_refused(hitmap("report", "--layout", tables), "tables.o", "symbol")


def test_pointers_that_may_not_be_read_are_said_to_be(monkeypatch):
    monkeypatch.setenv("BINDING", "pointer")
    deny = compile_c("deny", PROGRAMS / "deny.c")
    subprocess.run([deny, "memory", HITMAP, "record", build_scenario("bound.c"), "0.3"], check=True)
    assert any("Yama" in note for note in json_report()["notes"])


@pytest.mark.parametrize("flags", [[], ["--processes"]])
def test_the_engine_has_a_fight_that_padding_cures_and_one_that_it_cannot(flags):
    def verdicts(*more):
        def attempt(seconds):
            assert hitmap("record", ENGINE, *flags, *more, "--seconds", 2 * seconds).returncode == 0
            found = {line["objects"][0]: line["verdict"] for line in findings(json_report())}
            return found if {"ProcArrayLock", "slots"} <= set(found) and (more or "counters" in found) else None
        return patiently(attempt)

    packed = verdicts()
    assert (packed["counters"], packed["ProcArrayLock"]) == ("false", "true")
    assert packed["slots"] in ("true", "mixed")
    padded = verdicts("--counters", "padded")
    assert "counters" not in padded and padded["ProcArrayLock"] == "true"
