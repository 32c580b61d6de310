"""libhitmap as it is installed: its symbols, its example, and every value against the command's JSON."""

import ctypes
import json
import re
import subprocess
from ctypes import byref, c_bool, c_char_p, c_double, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from pathlib import Path

import pytest

from build_tree import ENGINE, ENGINE_MODEL, SOURCE
from installation import install_build, shell
from layouts import build, results
from model_support import record
from perf_data import LOCAL_HITM, STORE, Event, PerfData
from support import first_findings, hitmap, json_report, require_watchpoints

# A release's functions are promised for ever. New ones go under a new version.
EXPORTED = {"HITMAP_1": {
    "": "version",
    "error": "free message",
    "options": "add_layout add_rules free new set_baseline set_line_size set_symfs",
    "profile": "complete count count_unit evidence field free inconclusive line line_size note open share_of source",
    "line": "access address advice count object pid share title verdict",
    "access": "count field flags function offset pid share size tid type",
    "field": "contended_share name share type",
    "check": "free note passed result run",
    "result": "file line note outcome rule violation",
    "violation": "fix problem",
}}
# In the order of their numbers, which are promised too.
COUNTS = ["samples", "lost", "threads", "cpus", "hitm", "transfers_false", "transfers_true", "reads", "writes"]
FLAGS = {"reading": 1, "writing": 2, "atomic": 4, "exact": 8}
RULES = "size ProcSlot <= 4096\nown-line ProcSlot\nassume-aligned ProcSlot 4\n"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return install_build(tmp_path_factory.mktemp("library"))


@pytest.fixture
def library(installed):
    return ctypes.CDLL(installed.file("libhitmap.so.1"))


class Handle:
    def __init__(self, library, kind, address):
        assert address
        self.library, self.kind, self.pointer = library, kind, c_void_p(address)

    def get(self, name, form, *arguments):
        value = call(self.library, f"{self.kind}_{name}", form, self.pointer, *arguments)
        return value.decode() if isinstance(value, bytes) else round(value, 6) if form is c_double else value

    def values(self, form, *names):
        return {name: self.get(name, form) for name in names}

    def maybe(self, name, form, *arguments):
        value = form()
        return value.value if self.get(name, c_bool, *arguments, byref(value)) else None

    def counts(self):
        return {name: self.maybe("count", c_uint64, number) for number, name in enumerate(COUNTS)}

    def each(self, name, form=c_void_p):
        items = []
        while (item := self.get(name, form, c_size_t(len(items)))) is not None:
            items.append(Handle(self.library, name, item) if form is c_void_p else item)
        return items


def call(library, name, form, *arguments):
    function = getattr(library, f"hitmap_{name}")
    function.restype = form
    return function(*arguments)


def read_access(access):
    return {**access.values(c_char_p, "type", "field", "function"), **access.values(c_uint32, "offset", "pid", "tid"),
            **{name: bool(access.get("flags", c_uint) & bit) for name, bit in FLAGS.items()}, **access.counts(),
            "size": access.maybe("size", c_uint32), "share": access.get("share", c_double)}


def read_line(line):
    return {**line.values(c_char_p, "title", "verdict"), **line.counts(), "share": line.get("share", c_double),
            "address": hex(line.get("address", c_uint64)), "pid": line.get("pid", c_uint32),
            "objects": line.each("object", c_char_p), "advice": line.each("advice", c_char_p),
            "accesses": [read_access(access) for access in line.each("access")]}


def read_profile(profile):
    return {**profile.values(c_char_p, "source", "evidence", "share_of", "count_unit"),
            "totals": {**profile.counts(), "inconclusive": profile.get("inconclusive", c_bool)},
            "line_size": profile.get("line_size", c_uint32), "complete": profile.get("complete", c_bool),
            "notes": profile.each("note", c_char_p), "lines": [read_line(line) for line in profile.each("line")],
            "fields": [{"type": field.get("type", c_char_p), "field": field.get("name", c_char_p),
                        **field.values(c_double, "share", "contended_share")} for field in profile.each("field")]}


def read_check(check):
    return {"passed": check.get("passed", c_bool), "results": [
        {**result.values(c_char_p, "rule", "file", "outcome", "note"), "line": result.get("line", c_uint32),
         "violations": [violation.values(c_char_p, "problem", "fix") for violation in result.each("violation")]}
        for result in check.each("result")]}


def assert_agrees(read, printed):
    """What the JSON lacks or has as null, the library must not know."""
    if isinstance(read, dict):
        for key in read:
            assert_agrees(read[key], printed.get(key))
    elif isinstance(read, list):
        assert len(read) == len(printed)
        for pair in zip(read, printed):
            assert_agrees(*pair)
    else:
        assert read == printed


def from_watch():
    require_watchpoints()
    first_findings([ENGINE, "--seconds"], "--source", "watch", "--data", "hitmap.data")


def from_model():
    record("--", ENGINE_MODEL, "--clients", 4, "--transactions", 300)


def from_perf():
    event = Event()
    records = [event.thread_name("first"), event.mapping(0x7000, 0x1000, "[heap]"), event.fork(100, 101)]
    records += [event.sample(kind, 0x7000 + 8 * (turn % 2), tid=100 + turn % 2, cpu=turn % 2, time=1000 + turn)
                for turn in range(20) for kind in (LOCAL_HITM, STORE)]
    PerfData([event]).write("hitmap.data", records)


@pytest.fixture(params=[from_watch, from_model, from_perf])
def report(request):
    request.param()
    document = json_report()
    assert document["lines"]
    return document


def test_it_exports_the_header_and_nothing_else(installed):
    promised = {("_".join(filter(None, ["hitmap", kind, name])), version)
                for version, kinds in EXPORTED.items() for kind, names in kinds.items() for name in names.split()}
    path = installed.file("libhitmap.so")
    listed = [row.split()[-1] for row in shell("nm", "-D", "--defined-only", path).splitlines()]
    assert {tuple(symbol.split("@@")) for symbol in listed if symbol not in EXPORTED} == promised
    assert set(re.findall(r"\b(hitmap_\w+)\(", installed.file("analyze.h").read_text())) == {
        name for name, _ in promised}
    assert "[libhitmap.so.1]" in shell("readelf", "-d", path)


@pytest.mark.parametrize("compiler, flags", [("cc", "-std=c99"), ("c++", "-std=c++11 -x c++")])
def test_the_header_stands_alone(installed, compiler, flags):
    Path("main.c").write_text('#include <hitmap/analyze.h>\n#include <stdio.h>\n'
                              'int main(void) { printf("hitmap %s\\n", hitmap_version()); }\n')
    program = installed.link("program", *flags.split(), "-pedantic", "main.c", compiler=compiler)
    assert shell(program) == hitmap("--version").stdout
    assert installed.pkg_config("--modversion", "hitmap") == shell(program).split()[1:]


def test_every_value_of_a_profile_is_the_reports(library, report):
    profile = Handle(library, "profile", call(library, "profile_open", c_void_p, b"hitmap.data", None, None))
    assert_agrees(read_profile(profile), report)


def test_the_options_do_what_the_flags_do(library):
    from_model()
    Path("hitmap.data").write_bytes(Path("hitmap.data").read_bytes()[:-1])
    options = Handle(library, "options", call(library, "options_new", c_void_p))
    options.get("set_line_size", None, 128)
    read = read_profile(Handle(library, "profile",
                               call(library, "profile_open", c_void_p, b"hitmap.data", options.pointer, None)))
    assert (read["line_size"], read["complete"]) == (128, False)
    assert_agrees(read, json_report("--line-size", 128))


def test_every_value_of_a_check_is_the_commands(library):
    source = "typedef struct {{ long a; char gap[{}]; long b; }} Pair;\nHITMAP_LAYOUT(Pair, a, b);"
    assert hitmap("check", build("old", source.format(120)), "--baseline", "saved", "--accept").returncode == 0
    build("new", source.format(8))
    build("more.o", "typedef struct { int c; } Other;\nHITMAP_LAYOUT(Other, c);", "-c")
    Path("rules").write_text("size Other == 4\napart Pair.a Pair.b\nassume-aligned Pair 8\n")
    options = Handle(library, "options", call(library, "options_new", c_void_p))
    for name, path in ("add_rules", b"rules"), ("set_baseline", b"saved"), ("add_layout", b"more.o"):
        options.get(name, None, path)
    files = (c_char_p * 2)(b"new")
    check = Handle(library, "check", call(library, "check_run", c_void_p, files, options.pointer, None))
    read = read_check(check)
    assert [result["outcome"] for result in read["results"]] == ["holds", "broken", "assumed", "broken"]
    assert_agrees(read, json.loads(hitmap("check", "new", "--rules", "rules", "--baseline", "saved", "--layout",
                                          "more.o", "--format", "json").stdout))
    assert check.each("note", c_char_p) == []


def test_a_check_warns_of_a_machine_with_longer_lines(library):
    build("power.o", "typedef struct { int c; } One;\nHITMAP_LAYOUT(One, c);", "-c", "--target=ppc64le-linux-gnu",
          compiler="clang")
    Path("rules").write_text("size One == 4\n")
    options = Handle(library, "options", call(library, "options_new", c_void_p))
    options.get("add_rules", None, b"rules")
    check = call(library, "check_run", c_void_p, (c_char_p * 2)(b"power.o"), options.pointer, None)
    [note] = Handle(library, "check", check).each("note", c_char_p)
    assert note.startswith("power.o is for a machine whose lines are longer")


def example_report(report):
    rows = [f"{report['evidence']} shares of {report['share_of']}"]
    for line in report["lines"]:
        hitm = "" if line["hitm"] is None else f" ({line['hitm']} HITMs)"
        rows.append(f"{line['address']} {line['verdict']} {line['share']:.6f}{hitm} {line['title']}")
        rows += [f"  thread {access['tid']} {'writes' if access['writing'] else 'reads'} {access['field']} in "
                 f"{access['function'] or '?'}" for access in line["accesses"]]
    rows += [f"{field['type']}.{field['field'] or '?'} {field['contended_share']:.6f}" for field in report["fields"]]
    return rows + [f"note: {note}" for note in report["notes"]]


def test_the_example_prints_the_report_and_the_check(installed, report):
    expected = example_report(report)
    example = installed.example()
    assert shell(example, "hitmap.data").splitlines() == expected
    for result in results(RULES, ENGINE, "hitmap.data"):
        expected += [f"{result['outcome']}: {result['rule']}", *(f"  {v['problem']}" for v in result["violations"])]
    assert shell(example, "hitmap.data", "layout.rules", ENGINE, status=1).splitlines() == expected


def test_bad_input_is_the_commands_error_and_the_library_prints_nothing(installed):
    example = installed.example()
    for path in "missing", ".", SOURCE / "LICENSE", ENGINE:
        done = subprocess.run([example, path], capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (2, "")
        assert done.stdout.removeprefix("error: ") == hitmap("report", path).stderr.removeprefix("hitmap: ")
