"""Narrowing a report, and delaying a recording."""

import json

import pytest

from build_tree import SHARING, findings
from model_support import model_program, modelled
from pages import slot_tables, write_slots
from support import (assert_refused, build_scenario, fields_of, hitmap, json_report, patiently, require_perf,
                     require_watchpoints, unwrapped)


@pytest.fixture
def slots():
    return [write_slots("slots.data"), *slot_tables()]


@pytest.mark.parametrize("flags, ids", [
    (["--thread", "worker-3"], [3, 4, 9, 10, 15, 16]),
    (["--thread", "104"], [3, 4, 9, 10, 15, 16]),
    (["--thread", "worker-3", "--object", "slots[8]", "--object", "slots[0]"], [3]),
    (["--object", "slots[8?].hot", "--type", "struct Slot"], [21]),
])
def test_picked_lines_are_those_of_the_whole_report(slots, flags, ids):
    whole, narrowed = json_report(*slots), json_report(*slots, *flags)
    assert narrowed["lines"] == [line for line in whole["lines"] if line["id"] in ids]
    assert (whole["filter"], narrowed["filter"]["lines_left_out"]) == (None, 21 - len(ids))
    assert narrowed["totals"]["contended_lines"] == len(ids)


def test_a_range_counts_only_its_own_samples(slots):
    whole, early, late = (json_report(*slots, *flags) for flags in ([], ["--to", "1"], ["--from", "1"]))
    for key in ("samples", "hitm"):
        assert early["totals"][key] + late["totals"][key] == whole["totals"][key]
    assert [(line["verdict"], line["share"]) for line in late["lines"]] == [("true", 1)]
    assert (early["seconds"], late["filter"]["from"], late["filter"]["to"]) == (1, 1, None)


def test_text_says_how_it_was_narrowed(slots):
    text = unwrapped(hitmap("report", *slots, "--to", "0.5", "--thread", "worker-3", "--type", "Slot"))
    assert "Only the time from 0 to 0.5 s" in text and "Only lines with thread worker-3 and type Slot" in text


@pytest.mark.parametrize("flags, words", [
    (["--from", "soon"], "--from takes a number of seconds"),
    (["--from", ""], "--from takes a number of seconds"),
    (["--to", "-1"], "--to takes a number of seconds"),
    (["--to", "nan"], "--to takes a number of seconds"),
    (["--to", "0"], "leaves no time"),
    (["--from", "2", "--to", "1"], "leaves no time"),
    (["--from", "5"], "covers the time from 0.000 to 2.000 s"),
    (["--object", ""], "empty name"),
    (["--thread", "wroker\033[2J"], "worker-0, worker-1"),
    (["--type", "Solt"], "They have: Slot"),
])
def test_a_bad_filter_is_refused(slots, flags, words):
    done = hitmap("report", *slots, *flags)
    assert_refused(done, words)
    assert "\033" not in done.stderr


def test_seconds_may_have_their_unit():
    require_perf()
    assert hitmap("record", "--delay", "0.2s", "--duration", "0.1s", "--", "sleep", 1).returncode == 0
    assert json_report("--from", "0.21s")["timeline"]["start"] == 0.21


def test_a_bad_delay_or_range_is_refused_before_the_command_runs():
    assert_refused(hitmap("record", "--delay", "2ms", "--", "echo", "ran"), "--delay takes a number of seconds")
    assert_refused(hitmap("run", "--from", "2", "--to", "1", "--", "echo", "ran"), "leaves no time")


def test_the_model_knows_who_took_a_line_from_whom_and_when():
    report = modelled("--", model_program("chain.c"))
    matrix, timeline = report["matrix"], report["timeline"]
    assert [thread["tid"] for thread in matrix["threads"]] == [1, 2, 3]
    assert [[count > 0 for count in row] for row in matrix["transfers"]] == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    on_lines = [line["coherence"]["transfers"] for line in findings(report)]
    assert sum(map(sum, matrix["transfers"])) == sum(timeline["false"]) == sum(on_lines)
    assert [sum(line["timeline"]) for line in findings(report)] == on_lines
    assert (timeline["unit"], timeline["end"], sum(timeline["total"])) == (
        "accesses", report["model"]["accesses"], report["totals"]["coherence"]["transfers"])

    [line] = json_report("--thread", 3)["lines"]
    assert line in report["lines"] and line["title"] == "links[2..3]"
    assert_refused(hitmap("report", "--thread", 4), "no thread")


@pytest.fixture
def warming_up():
    require_watchpoints()
    return build_scenario("warm_up.c")


@pytest.mark.live
def test_a_delay_passes_over_the_warm_up_and_keeps_the_names_given_during_it(warming_up):
    def attempt(seconds):
        done = hitmap("run", "--format", "json", "-o", "report", "--delay", 1, "--duration", seconds, "--", warming_up,
                      1.2 + seconds)
        assert done.returncode == 0, done.stderr
        report = json_report()
        assert report["timeline"]["start"] == 1 and seconds <= report["seconds"]
        assert "warming" not in json.dumps(report["lines"])
        return findings(report)

    [line] = patiently(attempt)
    assert (line["verdict"], fields_of(line)) == ("false", {"steady[0].hits", "steady[1].hits"})
    assert_refused(hitmap("report", "--to", "0.5"), "covers the time from 1.000")


@pytest.mark.live
def test_a_late_range_is_confirmed_by_windows_of_its_own(warming_up):
    def attempt(seconds):
        assert hitmap("record", "--source", "watch", "--", warming_up, 2.5 + seconds).returncode == 0
        report = json_report("--from", 1.5)
        assert "warming" not in json.dumps(report["lines"])
        return findings(report)

    assert [(line["verdict"], line["objects"]) for line in patiently(attempt)] == [("false", ["steady"])]


def test_a_program_that_ends_during_the_delay_is_not_called_free_of_contention():
    require_perf()
    done = hitmap("run", "--delay", 1000, "--", SHARING / "one_counter.O2", 0.1)
    assert done.returncode == 0 and "ended before its --delay of 1000 s" in done.stderr
    report = json_report()
    assert (report["totals"]["samples"], report["seconds"], report["timeline"]) == (0, 0, None)
    assert any("--delay" in note for note in report["notes"])
