"""Where layouts meet recordings: tables from DWARF, writers beside fields, starter rules and verified assumptions."""

import subprocess
from pathlib import Path

import pytest

from build_tree import ENGINE, findings
from layouts import fields, layout, outcomes, require_libdw, results, run
from support import (HARNESS, assert_refused, build_scenario, compile_c, fields_of, first_findings, hitmap, json_report,
                     patiently)

NAMES = {"fields": {"queue.head", "queue.tail"}, "elements": {"tallies[0].hits", "tallies[1].hits"},
         "pointer": {"heap_queue.head", "heap_queue.tail"}}

pytestmark = pytest.mark.usefixtures("watchpoints")


def untabled(*flags, output="program"):
    require_libdw()
    return build_scenario("untabled.c", "-g", "-Wl,--build-id", *flags, output=output)


def starter_rules(*files):
    done = hitmap("check", *files, "--starter-rules")
    assert done.returncode == 0, done.stderr
    return [line for line in done.stdout.splitlines() if line and not line.startswith("#")]


@pytest.mark.parametrize("case", NAMES)
def test_record_names_fields_from_dwarf_and_keeps_the_names(case, monkeypatch):
    monkeypatch.setenv("CASE", case)
    program = untabled()
    first_findings([program])
    program.unlink()
    assert fields_of(findings(json_report())[0]) == NAMES[case]


def test_a_program_that_a_script_starts_gets_its_pointers_too(monkeypatch):
    monkeypatch.setenv("CASE", "pointer")
    assert fields_of(first_findings(["sh", "-c", f"{untabled()} $0"])[0]) == NAMES["pointer"]


def test_an_attached_program_gets_them(spawn, monkeypatch):
    monkeypatch.setenv("CASE", "pointer")
    target = spawn(untabled(), 40, stdout=subprocess.DEVNULL)

    def attempt(seconds):
        assert hitmap("record", "-p", target.pid, "--duration", seconds).returncode == 0
        return findings(json_report())
    assert fields_of(patiently(attempt)[0]) == NAMES["pointer"]


def test_report_extracts_what_record_did_not_but_only_from_the_same_build():
    symbols = {"queue+0", "queue+8"}
    assert fields_of(first_findings([untabled()], "--no-extract")[0]) == symbols
    assert fields_of(findings(json_report())[0]) == NAMES["fields"]
    assert fields_of(findings(json_report("--no-extract"))[0]) == symbols
    untabled("-DFIXED")
    assert fields_of(findings(json_report())[0]) == symbols


def test_a_program_with_much_dwarf_starts_unread_and_is_named_afterwards(monkeypatch):
    members = " ".join(f"char m{i};" for i in range(1000))
    Path("bulk.c").write_text("".join(f"struct s{i} {{ {members} }} *p{i};\n" for i in range(25)))
    bulk = compile_c("bulk.o", "-c", "-g", "-fcommon", "bulk.c")
    program = untabled(*[bulk] * 20)
    assert fields_of(first_findings([program])[0]) == NAMES["fields"]
    monkeypatch.setenv("CASE", "pointer")
    [line] = first_findings([program])
    assert line["objects"] == [line["mapping"]]


@pytest.mark.parametrize("case", ["fields", "pointer"])
def test_extracted_tables_name_the_stripped_program(case, monkeypatch):
    monkeypatch.setenv("CASE", case)
    program = untabled()
    assert hitmap("extract", program, "-o", "tables.json").returncode == 0
    run("strip", program)
    assert fields_of(first_findings([program], "--layout", "tables.json")[0]) == NAMES[case]
    assert_refused(hitmap("record", "--layout", "tables.json", "--", "true"), "none of the program's", status=125)


def test_layout_shows_each_fields_writers_and_share():
    program = untabled()
    [line] = first_findings([program])
    report = json_report()
    for arguments in [(program, "Queue", "--data", "hitmap.data"), ("hitmap.data", "queue")]:
        for name, (writers, share) in fields(layout(*arguments), "writers", "share").items():
            assert {writer["tid"] for writer in writers} == {
                access["tid"] for access in line["accesses"] if access["field"] == f"queue.{name}"}
            assert [share] == [total["share"] for total in report["fields"] if total["field"] == name]
    assert f"/{writers[0]['tid']}" in hitmap("layout", "hitmap.data", "Queue").stdout
    assert set(fields(layout(program, "Tally", "--data", "hitmap.data"), "share").values()) == {(None,)}


@pytest.mark.parametrize("case, rule", [("fields", "apart queue.head queue.tail"), ("elements", "own-line tallies"),
                                        ("pointer", "apart heap_queue.head heap_queue.tail")])
def test_starter_rules_from_before_or_after_a_fix_keep_it(case, rule, monkeypatch):
    monkeypatch.setenv("CASE", case)
    broken, fixed = untabled(output="broken"), untabled("-DFIXED", output="fixed")
    first_findings([broken])
    before = starter_rules("hitmap.data")

    def attempt(seconds):
        assert hitmap("record", fixed, seconds).returncode == 0
        return rule in hitmap("check", "hitmap.data", "--starter-rules").stdout and starter_rules(fixed, "hitmap.data")
    for rules in (before, patiently(attempt)):
        assert rule in rules
        assert "broken" in outcomes("\n".join(rules), broken)
        assert "broken" not in outcomes("\n".join(rules), fixed)


def test_starter_rules_need_no_tables_for_two_globals():
    program = compile_c("program", *(HARNESS / name for name in
                                     ["linked_globals.c", "linked_globals_other.c", "harness.c"]))
    first_findings([program])
    assert starter_rules(program, "hitmap.data") in (["apart requests_served bytes_logged"],
                                                     ["apart bytes_logged requests_served"])
    assert_refused(hitmap("check", program, "--starter-rules"), "--data")


def test_a_region_gets_a_rule_on_its_type_with_the_alignment_that_was_seen(monkeypatch):
    monkeypatch.setenv("BINDING", "region")
    program = build_scenario("bound.c")
    first_findings([program])
    assert starter_rules(program, "hitmap.data") == ["assume-aligned Tally 64", "own-line Tally"]


def test_a_recording_verifies_or_breaks_an_assumption():
    assert hitmap("record", ENGINE, "--seconds", 0.1).returncode == 0
    rules = f"assume-aligned ProcSlot 64\nassume-aligned slots {1 << 47}\nassume-single ProcSlot\n" \
            "assume-single Completed\nassume-aligned ProcSlotAlign16 64"
    found = results(rules, ENGINE, "--data", "hitmap.data")
    assert [result["outcome"] for result in found] == ["holds", "broken", "broken", "holds", "assumed"]
    assert "Verified" in found[0]["note"] and "saw none" in found[4]["note"]
