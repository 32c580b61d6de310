"""The model's verdicts predict what moving fields apart does, and a what-if says when it cannot tell."""

import itertools

import pytest

from layouts import check
from model_support import lines_on, model_program, modelled, transfers, whatif
from support import hitmap, unwrapped


def related(case, number=0):
    return modelled("--", model_program("related.c"), case, number)


def line_of(case, number=0, name="words"):
    [line] = lines_on(related(case, number), name)
    return line


def false_pairs(line, least=0.02):
    """The sets of fields that hold so much of the line's transfers as false pairs."""
    weights = {}
    for pair in line["pairs"]:
        if pair["verdict"] == "false":
            fields = frozenset(pair[side].partition(".")[2] for side in ("field", "other_field"))
            weights[fields] = weights.get(fields, 0) + pair["weight"]
    return {fields for fields, weight in weights.items() if weight >= least}


def pairs(*names):
    return {frozenset(name.split()) for name in names}


@pytest.mark.parametrize("threads", [4, 32])
def test_the_false_part_of_two_hot_fields_is_what_a_split_takes_off_the_line(threads):
    line = line_of("two_teams", threads)
    assert (line["verdict"], false_pairs(line)) == ("mixed", pairs("first second"))
    assert check("no-false-sharing Words", "hitmap.data").returncode == 1

    result = whatif("--new-line", "Words.second")
    busiest = result["busiest_line"]
    assert result["gain"] == pytest.approx(0, abs=0.02) and not result["undecided"]
    assert busiest["after"] == pytest.approx(busiest["before"] / 2, rel=0.02)
    assert busiest["after"] == pytest.approx(line["transfers_true"], rel=0.05)
    text = unwrapped(hitmap("whatif", "--new-line", "Words.second"))
    assert "off the busiest line" in text and f"on the busiest line {busiest['before']:,} {busiest['after']:,}" in text

    suggested = whatif("--suggest")
    assert suggested["suggestions"][0]["helps"] and suggested["busiest_line"] == busiest


@pytest.mark.parametrize("case, number, verdict, expected", [
    ("two_teams", 2, "false", pairs("first second")),
    ("two_teams_and_a_statistic", 8, "mixed", pairs("first second")),
    ("either_field", 8, "mixed", pairs("first second")),
    *((case, reads, "mixed", pairs("first second")) for case, reads in [
        ("setting_and_counter", 1), ("setting_and_counter", 25), ("setting_and_failing_swap", 25)]),
    ("cursors", 0, "true", set()),
    ("cached_cursors", 0, "false", pairs("first second")),
    ("quiet_phases", 0, "false", pairs("first second")),
    *(("in_rounds", rounds, "false", pairs("first second")) for rounds in (1, 2, 40)),
])
def test_fields_are_paired_by_how_they_are_used(case, number, verdict, expected):
    line = line_of(case, number)
    assert (line["verdict"], false_pairs(line)) == (verdict, expected)


def test_every_conflict_is_a_pair_whatever_order_the_threads_run_in():
    every_two = itertools.combinations(["first", "second", "third", "fourth"], 2)
    assert false_pairs(line_of("a_word_each"), least=0.1) == set(map(frozenset, every_two))


def test_cursors_that_are_read_for_every_item_get_no_advice_to_part_them():
    related("cursors")
    assert not any(suggestion["helps"] for suggestion in whatif("--suggest")["suggestions"])


@pytest.mark.parametrize("threads", [2, 8])
@pytest.mark.parametrize("case, name", [("under_a_mutex", "buffer"), ("under_a_spinlock", "buffer"),
                                        ("with_a_condition", "inbox")])
def test_a_lock_is_true_with_all_that_it_guards_even_if_one_thread_or_none_writes_it(case, name, threads):
    line = line_of(case, threads, name)
    assert (line["verdict"], false_pairs(line)) == ("true", set())


def test_a_counter_that_the_lock_does_not_guard_is_its_false_neighbour():
    line = line_of("beside_a_mutex", name="buffer")
    assert line["verdict"] == "mixed" and pairs("flag mutex") <= false_pairs(line)
    assert all("flag" in fields for fields in false_pairs(line))


@pytest.mark.parametrize("every, verdict", [(4, "mixed"), (500, "false")])
def test_a_reader_of_the_slots_counts_by_how_often_it_comes(every, verdict):
    assert line_of("summed_slots", every, "slots")["verdict"] == verdict


def test_an_address_that_is_mapped_anew_is_new_memory():
    assert transfers(related("one_address", 0), "page") == 99
    assert transfers(related("one_address", 1), "page") == 0


def test_padding_that_lengthens_a_frequent_scan_is_left_undecided_and_not_rejected():
    related("scanned_slots")
    result = whatif("--stride", "Slot=64")
    assert result["undecided"] and "the model cannot decide" in result["summary"]
    assert result["busiest_line"]["after"] < result["busiest_line"]["before"] / 2

    result = whatif("--suggest")
    [padding] = [row for row in result["suggestions"] if row["changes"] == "--stride Slot=64"]
    assert padding["undecided"] and not padding["helps"]
    assert "the model cannot decide" in result["summary"] and result["declaration"]
    assert "no help" not in next(row for row in hitmap("whatif", "--suggest").stdout.splitlines()[1:]
                                 if row.endswith("--stride Slot=64"))


def test_padding_what_one_thread_writes_for_another_is_no_trade():
    related("passed_slots")
    result = whatif("--stride", "Slot=64")
    assert result["gain"] < 0 and not result["undecided"]


def test_a_rare_scan_does_not_put_padding_in_doubt():
    related("summed_slots", 500)
    result = whatif("--suggest")
    assert result["changes"] == "--stride Slot=64" and result["gain"] > 0.9 and not result["undecided"]
