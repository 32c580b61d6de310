"""Each test makes the change that a report or a rule advises, and sees that the sharing is gone."""

import re
import subprocess
from pathlib import Path

import pytest

from build_tree import findings, profile
from layouts import outcomes, require_libdw, results
from support import advice_of, build_scenario, compile_c, fields_of, known_answer, patiently, require


def line_of(case, monkeypatch, *flags):
    require_libdw()
    monkeypatch.setenv("CASE", case)
    line = known_answer([build_scenario("fixable.c", "-g", "-fno-toplevel-reorder")], *flags).line
    assert line["fix"]["moves_data"] and line["fix"]["padding_helps"] and line["fix"]["text"] in advice_of(line)
    return line


def assert_cured(**macros):
    flags = [f"-D{name}={value}" for name, value in macros.items()]
    known_answer([build_scenario("fixable.c", "-fno-toplevel-reorder", "-DFIXED", *flags)])


def names_in(fix):
    return sorted(sorted(member["name"] for member in group) for group in fix["groups"])


def test_a_global_between_two_readers_gets_a_whole_line(watchpoints, monkeypatch):
    fix = line_of("globals", monkeypatch)["fix"]
    assert (fix["kind"], fix["language"]) == ("isolate_objects", "c")
    assert ["hits"] in names_in(fix) and "whole lines for hits. Wrap it in a struct" in fix["text"]
    assert_cured(ALIGNMENT=fix["alignment"])


def test_three_groups_of_fields(watchpoints, monkeypatch):
    fix = line_of("fields", monkeypatch)["fix"]
    assert fix["kind"] == "separate_fields"
    assert names_in(fix) == [["counters.limit", "counters.mask"], ["counters.received"], ["counters.sent"]]
    declarations = [f"_Alignas({fix['alignment']}) " * (member is group[0]) + f"long {member['field']};"
                    for group in fix["groups"] for member in group]
    assert_cured(COUNTER_FIELDS=" ".join(declarations))


@pytest.mark.parametrize("flags", [pytest.param([], marks=pytest.mark.exhaustive), ["--heap"]])
def test_slots_that_aligning_would_not_part_are_padded(flags, watchpoints, monkeypatch):
    fix = line_of("slots", monkeypatch, *flags)["fix"]
    assert (fix["kind"], fix["stride"], fix["stride_is_inferred"]) == ("pad_elements", 32, True)
    assert "aligned_alloc(64" in fix["text"]
    assert_cured(STRIDE=fix["new_stride"], ALIGNMENT=fix["alignment"])


@pytest.mark.parametrize("flags", [[], pytest.param(["--heap"], marks=pytest.mark.exhaustive)])
def test_a_pointer_leads_to_an_array(flags, watchpoints, monkeypatch):
    line = line_of("records", monkeypatch, *flags)
    fix = line["fix"]
    assert fields_of(line) == {"records[0].calls", "records[1].calls"}
    assert (fix["kind"], fix["type"], fix["stride"], fix["new_stride"]) == ("pad_elements", "Record", 16, 64)
    assert_cured(ALIGNMENT=fix["alignment"])


def test_a_pool_of_locks_is_padded(watchpoints, monkeypatch):
    fix = line_of("locks", monkeypatch)["fix"]
    assert (fix["kind"], fix["object"], fix["new_stride"]) == ("pad_elements", "locks", 64)
    assert_cured(ALIGNMENT=fix["alignment"])


# Two threads count in neighbouring elements for the seconds given. The fix goes in place of PADDING.
CPP = """#include <atomic>
#include <cstdlib>
#include <thread>
struct PADDING Slot { std::atomic<long> count; };
alignas(64) Slot slots[2];
int main(int, char **argv) {
    for (Slot &slot : slots)
        std::thread([&slot] { for (;;) slot.count++; }).detach();
    std::this_thread::sleep_for(std::chrono::duration<double>(std::atof(argv[1])));
    std::_Exit(0);
}
"""
RUST = """use std::sync::atomic::{AtomicU64, Ordering};
PADDING struct Slot(AtomicU64);
#[repr(align(64))] struct Slots([Slot; 2]);
static SLOTS: Slots = Slots([Slot(AtomicU64::new(0)), Slot(AtomicU64::new(0))]);
fn main() {
    for slot in &SLOTS.0 {
        std::thread::spawn(move || loop { slot.0.fetch_add(1, Ordering::Relaxed); });
    }
    std::thread::sleep(std::time::Duration::from_secs_f64(std::env::args().nth(1).unwrap().parse().unwrap()));
}
"""
GO = """package main
import ("os"; "sync/atomic"; "time")
type Slot struct { count uint64; PADDING }
var slots []Slot
func main() {
    slots = make([]Slot, 2)
    for i := range slots {
        go func(slot *Slot) { for { atomic.AddUint64(&slot.count, 1) } }(&slots[i])
    }
    length, _ := time.ParseDuration(os.Args[1] + "s")
    time.Sleep(length)
}
"""
LANGUAGES = {
    "c++": ("slots.cpp", CPP, ["c++", "-O2", "-pthread"], r"alignas\(\d+\)"),
    "rust": ("slots.rs", RUST, ["rustc", "-O"], r"#\[repr\(align\(\d+\)\)\]"),
    "go": ("slots.go", GO, ["go", "build"], r"_ \[\d+\]byte"),
}


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_advised_words_compile_and_cure(language, watchpoints):
    file, source, compiler, idiom = LANGUAGES[language]
    require(compiler[0])

    def build(padding):
        Path(file).write_text(source.replace("PADDING", padding))
        subprocess.run([*compiler, "-o", "slots", file], check=True)

    def record(seconds):
        return profile(["--", Path("slots").resolve(), seconds], Path.cwd())[0]

    build("")
    fix = patiently(lambda seconds: findings(record(seconds)))[0]["fix"]
    assert (fix["kind"], fix["language"], fix["stride"]) == ("pad_elements", language, 8)
    build(re.search(idiom, fix["text"])[0])
    cured = patiently(lambda seconds: not (report := record(seconds))["totals"]["inconclusive"] and report)
    assert findings(cured) == []


@pytest.mark.parallel
@pytest.mark.parametrize("file, compiler, words",
                         [("types.c", "cc", "_Alignas(64)"), ("types.cpp", "c++", "alignas(64)")])
def test_a_rules_fix_is_in_the_files_language(file, compiler, words):
    def build(alignment):
        Path(file).write_text(f"#include <hitmap/layout.h>\ntypedef struct {{ {alignment} long count; }} Slot;\n"
                              "HITMAP_LAYOUT(Slot, count);\n")
        return compile_c("types.o", "-c", file, compiler=compiler)

    [result] = results("own-line Slot", build(""))
    assert result["violations"][0]["fix"].startswith(f"Give Slot {words}, which takes it from 8 to 64 bytes.")
    assert outcomes("own-line Slot", build(words)) == ["holds"]
