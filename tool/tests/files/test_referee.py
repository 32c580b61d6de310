"""The referee's programs, its reading of a fix, and its scores. Its timing is a benchmark."""

import argparse
import json
from dataclasses import replace

import pytest

import referee
from build_tree import run_checked
from referee_layouts import LINE, advised, as_declared, cells, lines_on_object, splits
from referee_programs import WRITES, Access, Field, Program, draw_program
from referee_score import Outcome, print_misses, print_scores, row
from referee_source import copies_source, program_source
from referee_timing import DRIVER, Trial, costs_agree, work_for_cost

ROLES = ((Access(0, "update", 1, True),), (Access(1, "read", 1, True),))
STRUCT = Program(0, tuple(Field(name, 8, 8 * i) for i, name in enumerate("abcd")), ROLES, False, 32, False, 0.3)
ARRAY = replace(STRUCT, fields=STRUCT.fields[:2], slots_each=2, interleaved=True)
PAGE = 0x7000


def line(kind, *, at=PAGE, moves=True, helps=True, groups=(), **more):
    members = [[{"name": "", "offset": offset, "size": 8} for offset in group] for group in groups]
    return {"address": hex(at), "verdict": "false" if moves else "true", "share": 0.3, "advice": ["Some advice."],
            "fix": {"kind": kind, "moves_data": moves, "padding_helps": helps, "groups": members, **more}}


MOVE = line("separate_fields", groups=[[0], [8]])
HEDGED_MOVE = line("separate_fields", groups=[[0], [8]], helps=None)
NO_PADDING = line("use_less", moves=False, helps=False)
HEDGE = line("use_less", moves=False, helps=None)


def outcome(lines, advised_ratio, best_ratio):
    return Outcome(STRUCT, PAGE, lines, "a apart", 1, Trial(advised_ratio, best_ratio, 1, 0.3))


@pytest.mark.parametrize("threads", [2, 5])
def test_seeds_give_repeatable_and_varied_programs(threads):
    programs = [draw_program(seed, threads) for seed in range(100)]
    assert programs == [draw_program(seed, threads) for seed in range(100)]
    assert len({(program.is_array, program.on_heap) for program in programs}) == 4
    assert {len(program.fields) for program in programs if not program.is_array} == {2, 3, 4, 5, 6}
    assert {access.action for program in programs for access in program.roles[0]} == {"read", "scan", *WRITES}
    assert all(len(program.roles) == threads and all(program.roles) for program in programs)


def test_no_split_lets_fields_overlap():
    for program in (draw_program(seed, 3) for seed in range(100)):
        for layout in splits(program):
            used = [at + byte for at, (_, field) in zip(layout, cells(program)) for byte in range(field.size)]
            assert len(used) == len(set(used))


def test_a_struct_is_split_in_every_two_parts_and_all_apart():
    lines_used = sorted(len({offset // LINE for offset in layout}) for layout in splits(STRUCT))
    assert lines_used == [2] * 7 + [4]


@pytest.mark.parametrize("is_array", [False, True])
@pytest.mark.parametrize("on_heap", [False, True])
def test_the_compiler_lays_the_object_out_as_the_referee_thinks(is_array, on_heap):
    program = next(program for program in (draw_program(seed, 2) for seed in range(100))
                   if (program.is_array, program.on_heap) == (is_array, on_heap) and len(program.fields) > 2)
    kind = "struct slot" if is_array else "struct shared"
    facts = [f"sizeof({kind}) == {program.stride}",
             *(f"__builtin_offsetof({kind}, {field.name}) == {field.offset}" for field in program.fields)]
    check = ["gcc", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-I", DRIVER.parent, "-x", "c", "-"]
    run_checked(check, input=program_source(program) + f'_Static_assert({" && ".join(facts)}, "");')
    run_checked(check, input=copies_source(program, [*splits(program), None]))


@pytest.mark.parametrize("program, start, lines, layout", [
    (STRUCT, 16, [NO_PADDING], (16, 24, 32, 40)),
    (STRUCT, 16, [{**MOVE, "fix": None}], (16, 24, 32, 40)),
    # What is in no group stays with the first.
    (STRUCT, 16, [line("separate_fields", groups=[[24], [16]])], (0, 64, 72, 80)),
    (STRUCT, 0, [line("separate_fields", groups=[[0, 16], [8, 24]], alignment=128)], (0, 128, 8, 136)),
    # An object on two lines, with a fix for each.
    (STRUCT, 48, [line("separate_fields", groups=[[48], [56]]),
                  line("separate_fields", at=PAGE + 64, groups=[[0], [8]])], (0, 64, 128, 192)),
    (STRUCT, 0, [line("separate_fields", groups=[[0], [8]], also=line("separate_fields", groups=[[16], [24]])["fix"])],
     (0, 64, 128, 192)),
    (STRUCT, 16, [line("isolate_objects", groups=[[0], [16]])], (0, 8, 16, 24)),
    (STRUCT, 48, [line("align_allocation", alignment=64)], (0, 8, 16, 24)),
    (STRUCT, 0, [line("pad_elements", stride=16, new_stride=64, alignment=64)], (0, 8, 64, 72)),
    (ARRAY, 16, [line("pad_elements", stride=16, new_stride=128, alignment=64)], (0, 8, 128, 136, 256, 264, 384, 392)),
    (ARRAY, 16, [line("pad_elements", stride=16, new_stride=64)], (16, 24, 80, 88, 144, 152, 208, 216)),
    (ARRAY, 0, [line("partition_elements")], (0, 8, 64, 72, 16, 24, 80, 88)),
    (ARRAY, 0, [line("separate_fields", groups=[[0], [8]])], (0, 64, 128, 192, 256, 320, 384, 448)),
    (ARRAY, 0, [line("separate_fields", groups=[[0, 32], [16, 48]])], (0, 8, 64, 72, 16, 24, 80, 88)),
])
def test_a_fix_is_applied_as_given(program, start, lines, layout):
    assert advised(program, PAGE + start, lines) == layout


def test_an_unknown_move_is_an_error():
    with pytest.raises(RuntimeError, match="shuffle"):
        advised(STRUCT, PAGE, [line("shuffle")])


def test_only_lines_on_the_object_count():
    lines = [line("use_less", at=PAGE + offset) for offset in (-64, 0, 64, 128)]
    assert lines_on_object(STRUCT, PAGE + 48, {"line_size": 64, "lines": lines}) == lines[1:3]
    assert lines_on_object(STRUCT, PAGE + 32, {"line_size": 64, "lines": lines}) == lines[1:2]


@pytest.mark.parametrize("lines, advised_ratio, best_ratio, harmed, refuted, captured", [
    ([MOVE], 1.21, 1.4, False, False, True),
    ([MOVE], 1.19, 1.4, False, False, False),
    ([MOVE], 0.91, 1.0, False, False, False),
    ([MOVE], 0.89, 1.0, True, False, False),
    ([HEDGED_MOVE], 0.89, 1.0, True, False, False),
    ([NO_PADDING], 1, 1.14, False, False, False),
    ([NO_PADDING], 1, 1.16, False, True, False),
    ([HEDGE], 1, 1.16, False, False, False),
    ([NO_PADDING, MOVE], 1.4, 1.4, False, False, True),
])
def test_what_counts_as_a_miss(lines, advised_ratio, best_ratio, harmed, refuted, captured):
    judged = outcome(lines, advised_ratio, best_ratio)
    assert (judged.harmed, judged.refuted, judged.captured) == (harmed, refuted, captured)


def test_the_targets_hold_up_to_their_limits():
    good, harmed, refuted = outcome([MOVE], 1.4, 1.4), outcome([MOVE], 0.5, 1), outcome([NO_PADDING], 1, 1.4)
    assert print_scores([good] * 96 + [harmed, refuted] * 2)
    assert not print_scores([good] * 97 + [harmed] * 3)
    assert not print_scores([good] * 97 + [refuted] * 3)
    for silent in outcome([HEDGE], 1, 1.4), outcome([], 1, 1.4):
        assert print_scores([good] * 9 + [silent])
        assert not print_scores([good] * 8 + [silent])


def test_a_miss_is_described(capsys):
    missed = outcome([NO_PADDING], 1, 1.4)
    assert "use_less (no)" in row(missed) and row(missed).endswith("1.40  MISS")
    print_misses([missed, outcome([MOVE], 1.4, 1.4)])
    printed = capsys.readouterr().out
    assert printed.count("Seed") == 1 and "thread 1: read b, WORK" in printed and "Some advice." in printed


def test_work_is_interpolated_to_the_cost():
    costs = {1: 0.2, 4: 0.6, 16: 0.4, 64: 0.1}
    assert [work_for_cost(costs, wanted) for wanted in (0.7, 0.5, 0.25, 0.05)] == [4, 8, 32, 64]


def test_a_cost_far_from_the_expected_one_is_noticed():
    assert costs_agree(0.3, 0.4) and costs_agree(0.01, 0)
    assert not costs_agree(0.05, 0.4) and not costs_agree(0.85, 0.6)


def test_kept_measurements_are_reused(folder, monkeypatch):
    tried, lines = [], []
    monkeypatch.setattr(referee, "build", lambda *_: None)
    monkeypatch.setattr(referee, "report_of", lambda *_: ({"line_size": 64, "lines": lines}, PAGE))
    monkeypatch.setattr(referee, "try_afresh",
                        lambda *given, **_: tried.append(given[2:4]) or Trial(0.8, 1.5, 1, 0.3))
    (folder / "measurements.json").write_text(json.dumps({
        "start": 0, "work": 9, "best": "b apart", "screened": {"b apart": 2},
        "trials": {"best": {"advised": 1.4, "best": 1.4, "control": 1, "cost": 0.3}}}))
    other = line("separate_fields", groups=[[0], [16]])
    for lines[:], ratio in ([], 1), ([MOVE], 1.4), ([other], 0.8), ([other], 0.8):
        assert referee.judge(STRUCT, folder, folder, False).trial.advised == ratio
    assert tried == [(as_declared(STRUCT, 0), (0, 8, 64, 16))]


def test_seed_lists():
    assert referee.seed_list("3-5,9,4") == [3, 4, 5, 9]
    for bad in "", "5-3", "-1", "2-", "x":
        with pytest.raises(argparse.ArgumentTypeError):
            referee.seed_list(bad)
