"""<hitmap/layout.h> under the compilers, languages, linkers and targets that users have."""
import functools
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
WARNINGS = "-Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wcast-qual -Wundef -Werror".split()
COMPILERS = ["gcc -std=c99", "clang -std=c99", "g++ -std=c++11", "clang++ -std=c++11"]
C_COMPILERS, CXX_COMPILERS = COMPILERS[:2], COMPILERS[2:]

SHAPES = '#include "shapes.h"\n'
MAIN = "int main(void) { return 0; }\n"
SLOT = "typedef struct { int xid, xmin; } Slot;\n"
PROGRAM = SHAPES + """
int main(int argc, char **argv)
{
    HITMAP_REGION(argv[0], struct slot, slots, argc);
    HITMAP_REGION_BYTES("queue", Queue, queue, sizeof(board));
    HITMAP_REGION_END(slots);
    return 0;
}
"""


def run(*command, **options):
    return subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)


@functools.lru_cache
def toolchain_works(command):
    """Whether the compiler, and any linker, runtime or target that it is asked for, is installed."""
    words = command.split()
    return bool(shutil.which(words[0])) and run(*words, "-xc++" if "++" in words[0] else "-xc", "-", "-o",
                                                os.devnull, input=MAIN).returncode == 0


class Workshop:
    def __init__(self, folder):
        self.folder = folder

    def attempt(self, command, *sources, output="out", inputs=()):
        """Every source starts with the header. `inputs` are further arguments, after the sources."""
        is_cxx = "++" in command.split()[0]
        files = [f"{output}{index}.{'cc' if is_cxx else 'c'}" for index in range(len(sources))]
        for name, source in zip(files, sources):
            (self.folder / name).write_text(f"#include <hitmap/layout.h>\n{source}\n")
        more = ["-Wold-style-cast", "-Wzero-as-null-pointer-constant"] if is_cxx else ["-Wmissing-prototypes"]
        if not shutil.which(command.split()[0]):
            pytest.skip(f"{command.split()[0]} is not installed")
        result = run(*command.split(), *WARNINGS, *more, f"-I{ROOT}/libanalyze/include", f"-I{HERE}", *files,
                     *inputs, "-o", output, cwd=self.folder)
        if result.returncode != 0 and not toolchain_works(command):
            pytest.skip(f"`{command}` cannot build even an empty program here")
        return result

    def build(self, command, *sources, output="out", inputs=()):
        result = self.attempt(command, *sources, output=output, inputs=inputs)
        assert result.returncode == 0 and not result.stderr, result.stderr
        return self.folder / output


@pytest.fixture
def shop(tmp_path):
    return Workshop(tmp_path)


class Tables:
    def __init__(self, *files, mode="read"):
        result = run(os.environ["HITMAP_LAYOUT_DUMP"], mode, *files)
        assert result.stderr == ""
        document = json.loads(result.stdout)
        self.types = {entry["name"]: entry for entry in document["types"]}
        self.binding_list = document["bindings"]
        self.bindings = {entry["name"]: entry for entry in self.binding_list}
        self.names = {entry["name"]: (entry["first"], entry["count"]) for entry in document["names"]}

    def fields(self, type_name, *keys):
        return {field["name"]: tuple(field.get(key, 0) for key in keys or ("offset", "size"))
                for field in self.types[type_name]["fields"]}

    def binding(self, name, *keys):
        return tuple(self.bindings[name].get(key) for key in keys)


def refusal(*files, mode="read"):
    result = run(os.environ["HITMAP_LAYOUT_DUMP"], mode, *files)
    assert result.returncode == 2 and result.stderr.count("\n") == 1
    return result.stderr


def symbol_addresses(path):
    """Names lose the mangling of a C++ static and the suffixes of LTO."""
    lines = (line.split() for line in run("nm", "--defined-only", path).stdout.splitlines())
    return [(re.sub(r"^_ZL\d+|\..*", "", words[2]), int(words[0], 16)) for words in lines]


def check_shapes(tables, pointer_size=8, big_endian=False):
    assert tables.fields("slot") == {"xid": (0, 4), "xmin": (4, 4), "flags": (8, 1)}
    assert tables.fields("word") == {"whole": (0, 8), "halves": (0, 8), "low": (0, 1)}
    assert tables.fields("Board", "offset", "size", "strides") == {
        "grid": (0, 96, [32, 8]), "raw": (96, 32, 0), "ends.head": (128, 4, 0), "ends.tail": (132, 4, 0),
        "as_int": (136, 4, 0), "as_short": (136, 2, 0), "flags": (140, 12, 0), "word": (152, 8, 0)}
    shifts = (5, 6, 5, 1, 4) if big_endian else (0, 3, 2, 3, 0)
    assert tables.fields("Flags", "offset", "size", "bit_width", "bit_shift") == {
        "before": (0, 4, 0, 0), "a": (4, 1, 3, shifts[0]), "b": (4, 2, 7, shifts[1]),
        "c": (5, 1, 1, shifts[2]), "d": (5, 1, 4, shifts[3]), "count": (8, 3, 20, shifts[4])}
    assert tables.fields("Queue", "kind", "offset", "type")["items"] == ("flex", 8, "Cell")
    assert tables.fields("SlotTable")["count"] == (pointer_size, 4)
    assert [tables.types["Opaque"][key] for key in ("size", "align", "fields")] == [64, 64, []]

    assert tables.binding("slots", "type", "element_size", "count") == ("slot", 16, 32)
    assert tables.binding("grid", "type", "element_size", "count") == ("Cell[4]", 32, 3)
    keys = ("count", "count_path", "is_inline", "pointer_size")
    assert tables.binding("table->slots", *keys) == (None, "table->count", None, pointer_size)
    assert tables.binding("table->corners", *keys) == (4, None, True, pointer_size)
    assert tables.binding("queue->items", *keys) == (None, "queue->length", True, pointer_size)
    assert tables.binding("untyped", *keys) == (None, "cell_count", None, pointer_size)
    assert tables.names == {"ProcArrayLock": (4, 1), "Partition": (5, 3)}


def check_linked_shapes(path, **target):
    addresses = dict(symbol_addresses(path))
    assert run("strip", "-s", path).returncode == 0
    tables = Tables(path)
    check_shapes(tables, **target)
    for name in ("slots", "grid", "table", "table->slots", "untyped"):
        assert tables.binding(name, "has_address", "address") == (True, addresses[name.split("->")[0]])
    assert tables.bindings["cell_count"]["address"] == addresses["cell_count"]
    return tables


GC = "-O2 -ffunction-sections -fdata-sections -Wl,--gc-sections"


@pytest.mark.parametrize("command", [
    *COMPILERS,
    "gcc -std=c11 -O2 -fno-pie -no-pie", "gcc -std=c2x -Os -static", "gcc -O2 -static-pie",
    "clang -std=c11 -O2 -fno-pie -no-pie", "clang -std=c2x -O1",
    "g++ -std=c++17 -O2", f"g++ -std=c++20 -flto {GC}",
    "clang++ -std=c++17 -O2", f"clang++ -std=c++20 -flto -fuse-ld=lld {GC}",
    f"gcc -flto {GC}", f"gcc -flto -fuse-ld=gold {GC}", f"gcc -fuse-ld=lld {GC}",
    f"clang {GC}", f"clang -fuse-ld=gold {GC}", f"clang -flto=thin -fuse-ld=lld {GC}",
    "gcc -Wl,-z,pack-relative-relocs", "clang -fuse-ld=lld -Wl,--pack-dyn-relocs=relr -shared -fPIC",
    "gcc -Wl,--emit-relocs", "gcc -O1 -fsanitize=address,undefined", "clang -O1 -fsanitize=address",
    "g++ -fsanitize=address,undefined",
])
def test_tables_survive_building_and_stripping(shop, command):
    check_linked_shapes(shop.build(command, PROGRAM))


@pytest.mark.parametrize("compiler", COMPILERS)
def test_tables_need_no_headers_and_hold_no_code(shop, compiler):
    path = shop.build(f"{compiler} -c -nostdinc -ffreestanding", SHAPES)
    check_shapes(Tables(path, mode="open"))
    sections = dict(line.split()[:2] for line in run("size", "-A", path).stdout.splitlines()[2:] if line)
    assert int(sections.get(".text", 0)) == 0 and ".init_array" not in sections


@pytest.mark.parametrize("target, pointer_size, big_endian", [
    ("i386", 4, False), ("aarch64", 8, False), ("s390x", 8, True),
    ("powerpc", 4, True), ("riscv32", 4, False)])
def test_other_architectures(shop, target, pointer_size, big_endian):
    tables = Tables(shop.build(f"clang --target={target}-linux-gnu -c", SHAPES), mode="open")
    check_shapes(tables, pointer_size, big_endian)
    assert tables.types["word"]["align"] == (4 if target == "i386" else 8)


def test_relocations_without_addends(shop):
    path = shop.build("clang --target=i386-linux-gnu -fPIC -shared -nostdlib -fuse-ld=lld", SHAPES)
    assert Tables(path).bindings["slots"]["address"] == dict(symbol_addresses(path))["slots"]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_shared_library_and_copy_relocation(shop, linker):
    library = shop.build(f"gcc -shared -fPIC -fuse-ld={linker} {GC}", SHAPES, output="libshapes.so")
    program = shop.build(f"gcc -fno-pie -no-pie -fuse-ld={linker}", """
        extern int cell_count;
        HITMAP_GLOBAL(cell_count, int);
        int main(void) { return cell_count; }""", inputs=[library])
    assert check_linked_shapes(library).binding("cell_count", "has_address", "preemptible") == (None, True)
    assert Tables(program).bindings["cell_count"]["address"] == dict(symbol_addresses(program))["cell_count"]


@pytest.mark.parametrize("compiler", [*COMPILERS, "g++ -O2 -flto", "gcc -O2 -flto"])
def test_a_table_in_several_files_and_statics_of_one_name(shop, compiler):
    header = SLOT + """
        HITMAP_LAYOUT(Slot, xid); HITMAP_LAYOUT(Slot, xmin);
        extern Slot shared[]; HITMAP_GLOBAL(shared, Slot);
        static int n; HITMAP_GLOBAL(n, int);
        static Slot *own; HITMAP_POINTER(own, Slot, n);
        """
    path = shop.build(compiler, header + "Slot shared[5];" + MAIN, "HITMAP_LAYOUT(int);" + header)
    tables = Tables(path)
    assert tables.fields("Slot") == {"xid": (0, 4), "xmin": (4, 4)}
    assert [entry["name"] for entry in tables.binding_list] == ["n", "n", "own", "own", "shared"]
    assert tables.binding("shared", "count") == (5,)
    counts = sorted(address for name, address in symbol_addresses(path) if name == "n")
    assert [entry["count_address"] for entry in tables.binding_list if entry["name"] == "own"] == counts


@pytest.mark.parametrize("compiler", COMPILERS)
def test_a_separate_object_binds_by_symbol(shop, compiler):
    tables = Tables(shop.build(f"{compiler} -c", SLOT + """
        #define LIMIT (2 * sizeof(Slot))
        extern Slot rows[][3], *current, *other;
        extern volatile long *count;
        HITMAP_GLOBAL(rows, Slot);
        HITMAP_POINTER(count, long, 1);
        HITMAP_POINTER(current, Slot, LIMIT);
        HITMAP_POINTER(other, Slot, *count);"""), mode="open")
    assert tables.binding("rows", "symbol", "has_address", "type", "count") == ("rows", None, "Slot[3]", None)
    assert tables.binding("current", "count") == (16,)
    assert tables.binding("other", "count_path") == ("count[0]",)


def test_a_linked_file_given_as_tables_binds_by_symbol(shop):
    tables = Tables(shop.build("gcc", SHAPES + MAIN), mode="open")
    assert tables.binding("table->slots", "symbol", "has_address") == ("table", None)


@pytest.mark.parametrize("compiler", C_COMPILERS)
def test_atomics_and_function_scope_in_c(shop, compiler):
    tables = Tables(shop.build(f"{compiler} -std=c11", """
        #include <stdatomic.h>
        #include <stdint.h>
        typedef struct { atomic_int n; _Atomic uint64_t hits[2]; _Atomic(int *) p[2]; } Stats;
        typedef int *IntPointer;
        HITMAP_LAYOUT(Stats, n, HITMAP_ARRAY(hits, uint64_t), HITMAP_ARRAY(p, IntPointer));
        static _Atomic(Stats *) stats;
        static atomic_int total;
        HITMAP_GLOBAL(total, int);
        HITMAP_POINTER(stats, Stats, total);
        int main(void)
        {
            static const volatile Stats local[2];
            HITMAP_GLOBAL(local, Stats);
            return 0;
        }"""))
    assert tables.fields("Stats", "offset", "rank") == {"n": (0, 0), "hits": (8, 1), "p": (24, 1)}
    assert tables.binding("stats", "is_inline", "count_path") == (None, "total")
    assert tables.binding("local", "has_address", "count") == (True, 2)


@pytest.mark.parametrize("compiler", C_COMPILERS)
def test_a_symbol_gives_a_flexible_array_its_extent(shop, compiler):
    tables = Tables(shop.build(compiler, """
        typedef struct { int length; int items[]; } List;
        HITMAP_LAYOUT(List, length, HITMAP_FLEX(items, int));
        #pragma GCC diagnostic ignored "-Wpedantic"
        static List list = {3, {1, 2, 3}};
        HITMAP_GLOBAL(list, List);""" + MAIN))
    assert tables.binding("list", "element_size", "count") == (16, 1)


@pytest.mark.parametrize("compiler", CXX_COMPILERS)
def test_cxx_classes(shop, compiler):
    tables = Tables(shop.build(f"{compiler} -std=c++14 -fPIC -c", """
        #include <atomic>
        namespace ns {
        struct Base { virtual ~Base(); int id; };
        template <class T> struct Worker : Base { explicit Worker(int); std::atomic<T> hits[2]; };
        enum class Mode : unsigned char { off, on };
        struct Options { const char *name = "x"; std::atomic<int> n{7}; Mode mode : 2; bool quiet : 1; };
        extern Worker<long> workers[3];
        extern std::atomic<Options *> options;
        extern std::atomic<int> count;
        HITMAP_GLOBAL(count, int);
        HITMAP_POINTER(options, ns::Options, count);
        }
        HITMAP_LAYOUT(ns::Worker<long>, id, HITMAP_ARRAY(hits, long));
        HITMAP_LAYOUT(::ns::Options, n, HITMAP_BITS(mode), HITMAP_BITS(quiet));
        HITMAP_GLOBAL(ns::workers, ns::Worker<long>);
        HITMAP_NAME(ns::workers, ns::Mode::on, "Second");"""), mode="open")
    assert tables.fields("ns::Worker<long>") == {"id": (8, 4), "hits": (16, 16)}
    assert tables.fields("ns::Options", "offset", "bit_shift", "bit_width") == {
        "n": (8, 0, 0), "mode": (12, 0, 2), "quiet": (12, 2, 1)}
    assert tables.binding("ns::workers", "symbol", "count") == ("_ZN2ns7workersE", 3)
    assert tables.names == {"Second": (1, 1)}
    assert tables.binding("options", "symbol", "is_inline") == ("_ZN2ns7optionsE", None)


def wide_type(count):
    names = ", ".join(f"f{index}" for index in range(count))
    return f"typedef struct {{ int {names}; }} Wide{count}; HITMAP_LAYOUT(Wide{count}, {names});\n"


@pytest.mark.parametrize("compiler", COMPILERS)
def test_many_fields(shop, compiler):
    counts = (15, 16, 17, 256)
    tables = Tables(shop.build(f"{compiler} -c", "".join(map(wide_type, counts))))
    for count in counts:
        assert tables.fields(f"Wide{count}") == {f"f{index}": (4 * index, 4) for index in range(count)}


def test_too_many_fields(shop):
    assert "beyond 256" in shop.attempt("gcc -c", wide_type(257)).stderr


@pytest.mark.parametrize("compiler", COMPILERS)
def test_mistakes_are_compile_errors(shop, compiler):
    result = shop.attempt(f"{compiler} -c", SLOT + """
        typedef struct { int x, y; } Cell;
        typedef struct { Slot one, many[2], *far; } Box;
        extern Box box, *boxes;
        HITMAP_LAYOUT(Box, HITMAP_NESTED(one, Cell), HITMAP_ARRAY(many, char), HITMAP_FLEX(far, Slot));
        HITMAP_GLOBAL(box, Slot);
        HITMAP_POINTER(boxes, Cell, 1);
        HITMAP_LAYOUT(Slot, xmni);""")
    errors = "\n".join(line for line in result.stderr.splitlines() if "error:" in line)
    for complaint in ("one is not made of Cell", "many is not made of char", "far is not an array",
                      "box is not made of Slot", "boxes does not point to Cell", "xmni"):
        assert complaint in errors


@pytest.mark.parametrize("compiler", COMPILERS)
def test_disabled_macros_leave_nothing(shop, compiler):
    path = shop.build(f"{compiler} -DHITMAP_DISABLE", SLOT + """
        HITMAP_LAYOUT(Slot, xid, HITMAP_NESTED(xmin, int));
        static Slot slots[2]; HITMAP_GLOBAL(slots, Slot); HITMAP_NAME(slots, 1, "Last");
        int main(int argc, char **argv)
        {
            HITMAP_REGION(argv[0], Slot, slots, argc);
            HITMAP_REGION_END(slots);
            return slots[0].xid;
        }""")
    assert b"hitmap" not in path.read_bytes()
    assert Tables(path).types == {}
    assert "has no layout tables" in refusal(path, mode="open")


@pytest.mark.parametrize("command", [*COMPILERS, "gcc -O2 -flto -D_FORTIFY_SOURCE=2"])
def test_regions_beside_system_headers(shop, command):
    path = shop.build(command, SLOT + """
        #include <errno.h>
        #include <fcntl.h>
        #include <stdlib.h>
        #include <sys/mman.h>
        #include <time.h>
        #include <unistd.h>
        HITMAP_LAYOUT(Slot, HITMAP_NESTED(xid, int));
        int main(void)
        {
            static Slot slots[26];
            static char byte;
            int fd = open("/proc/self/maps", O_RDONLY);
            HITMAP_REGION("my slots", Slot, slots, 26);
            HITMAP_REGION("fresh", Slot, malloc(sizeof(Slot)), 1);
            while (read(fd, &byte, 1) == 1 && write(1, &byte, 1) == 1)
                continue;
            return close(fd) + errno;
        }""", "")
    assert ",8,1a,Slot,my slots, (deleted)" in run(path).stdout


def test_a_module_with_its_own_registry_ends_a_region(shop):
    library = shop.build("gcc -shared -fPIC -Wl,-Bsymbolic", """
        void finish(int *p);
        void finish(int *p) { HITMAP_REGION_END(p); }""", output="libend.so")
    path = shop.build("gcc", """
        #include <stdio.h>
        void finish(int *p);
        int main(void)
        {
            static int numbers[3];
            HITMAP_REGION("numbers", int, numbers, 3);
            finish(numbers);
            FILE *maps = fopen("/proc/self/maps", "r");
            for (int c; (c = getc(maps)) != EOF;)
                putchar(c);
        }""", inputs=[library])
    markers = [line.split("hitmap:1:")[1].split(",") for line in run(path).stdout.splitlines()
               if "hitmap:1:" in line]
    begin, end = sorted(markers, key=lambda parts: int(parts[1], 16))
    assert (begin[0], end[0], end[2]) == ("begin", "end", begin[2])


def test_tables_keep_variables_in_their_places_within_lines(shop):
    source = "static int counters[5]; int main(void) { return counters[0]++; }\n"
    tabled = shop.build("gcc", source + "HITMAP_GLOBAL(counters, int);", output="tabled")
    plain = shop.build("gcc -DHITMAP_DISABLE", source, output="plain")
    first, second = (dict(symbol_addresses(path))["counters"] % 128 for path in (tabled, plain))
    assert first == second


@pytest.mark.parametrize("compiler", C_COMPILERS)
def test_an_lto_object_is_explained(shop, compiler):
    assert "-fno-lto" in refusal(shop.build(f"{compiler} -flto -c", SHAPES), mode="open")


def test_a_file_that_is_not_elf():
    assert "shapes.h is not an ELF file" in refusal(HERE / "shapes.h", mode="open")


def test_tables_that_disagree_within_one_file(shop):
    table = "HITMAP_LAYOUT(Slot, xid);"
    path = shop.build("gcc", SLOT + table + MAIN, "typedef struct { int xmin, xid; } Slot;" + table)
    assert "tables for Slot disagree: xid is 4 bytes at offset 0" in refusal(path)


@pytest.mark.parametrize("source, complaint", [
    ("HITMAP_POINTER(box->slots, Slot, 1);", "box has no HITMAP_GLOBAL or HITMAP_POINTER"),
    ("HITMAP_POINTER(box, Box, 1); HITMAP_POINTER(box->slots, Slot, 1);", "type of box has no HITMAP_LAYOUT"),
    ("HITMAP_LAYOUT(Box, slots); HITMAP_POINTER(box, Box, 1); HITMAP_POINTER(box->slots, Slot, box->count);",
     "the table for Box does not list count"),
    ("HITMAP_LAYOUT(Box, slots); HITMAP_POINTER(box, Box, 1); HITMAP_POINTER(box, Box, 2);",
     "bindings of box disagree"),
    ("HITMAP_POINTER(box, Box, n);", "cannot read n, the count of HITMAP_POINTER(box): n has no"),
    ("HITMAP_GLOBAL(n, int); HITMAP_POINTER(box, Box, n + 1);", "a path holds only"),
    ('HITMAP_NAME(boxes, 1, "Second");', "the name Second is for an element of boxes"),
    ('HITMAP_NAME(box, 1, "A"); HITMAP_NAME_RANGE(box, 0, 2, "B");', "names for box[1] disagree"),
    ("extern Box one; HITMAP_GLOBAL(one.count, int);", "must name a whole variable"),
])
def test_broken_bindings_are_explained(shop, source, complaint):
    declarations = SLOT + "typedef struct { Slot *slots; int count; } Box; extern Box *box; extern int n;"
    assert complaint in refusal(shop.build("gcc -c", declarations + source), mode="open")


def test_the_postgresql_example(shop):
    headers = Path("/usr/include/postgresql/15/server")
    if not headers.is_dir():
        pytest.skip("PostgreSQL 15's server headers are not installed")
    source = (ROOT / "docs/examples/postgresql-15.c").read_text()
    tables = Tables(shop.build("gcc -c", source, inputs=["-isystem", headers]), mode="open")
    assert tables.fields("LWLock")["state"] == (4, 4)
    assert tables.binding("MainLWLockArray", "element_size", "count") == (128, 208)
    assert tables.names["BufferMapping"] == (48, 128)
    assert tables.binding("BufferDescriptors", "element_size", "count_path") == (64, "NBuffers")
    individual = {name: first for name, (first, count) in tables.names.items() if count == 1}
    assert individual["ProcArrayLock"] == 4
    declared = (headers / "storage/lwlocknames.h").read_text()
    assert all(f"{name} (&MainLWLockArray[{index}].lock)" in declared for name, index in individual.items())
