"""A program as C: once as the ordinary program that is profiled, and once as copies of its loops to be timed."""

from typing import Callable, Sequence

from referee_layouts import LINE_PAIR, Layout
from referee_programs import Access, Field, Program, Role

# Gives the C expression for a field, from the expression for the slot's index and the field's number.
Place = Callable[[str, int], str]

# The fields are volatile so that every layout makes the same accesses: the compiler would merge neighbouring ones.
STATEMENTS = {
    "read": "state += {};",
    "write": "{} = state;",
    "update": "{} += 1;",
    "atomic": "__atomic_fetch_add(&{}, 1, __ATOMIC_SEQ_CST);",
    "scan": "state += {};",
}

PROGRAM = """\
/* Usage: program MILLISECONDS WORK */
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {{ THREADS = {threads} }};

struct {type} {{
{fields}
}};

struct worker {{
    void *shared;
    uint64_t state, rounds;
    unsigned index, work;
}};

static struct {{
    _Alignas(128) atomic_bool stop;
}} control;
{globals}
{functions}
int main(int argc, char **argv)
{{
    void *(*const roles[THREADS])(void *) = {{{roles}}};
    struct worker workers[THREADS];
    pthread_t threads[THREADS];
    uint64_t rounds = 0;

    if (argc != 3)
        return 2;
{allocations}    snprintf(title, {neighbour_size}, "%d threads", THREADS);
    for (unsigned i = 0; i < THREADS; i++) {{
        workers[i] = (struct worker){{.shared = {pointer}, .state = i + 1, .index = i, .work = atoi(argv[2])}};
        if (pthread_create(&threads[i], NULL, roles[i], &workers[i]) != 0)
            return 1;
    }}
    usleep(1000 * atoi(argv[1]));
    atomic_store(&control.stop, 1);
    for (unsigned i = 0; i < THREADS; i++) {{
        pthread_join(threads[i], NULL);
        rounds += workers[i].rounds;
    }}
    printf("%p: %llu rounds by %s\\n", (void *){pointer}, (unsigned long long)rounds, title);
    return 0;
}}
"""


def c_type(field: Field) -> str:
    return f"volatile uint{8 * field.size}_t"


def private_work(program: Program) -> str:
    table = "    volatile uint8_t recent[64];\n\n" if program.work_stores else ""
    store = "        recent[i % 64] = state;\n" if program.work_stores else ""
    return ("__attribute__((noinline, aligned(64))) static uint64_t digest(uint64_t state, unsigned steps)\n{\n"
            f"{table}    for (unsigned i = 0; i < steps; i++) {{\n"
            f"        state = (state ^ state >> 29) * 0x9e3779b97f4a7c15 + i;\n{store}    }}\n"
            f"    return state{' + recent[0]' if program.work_stores else ''};\n}}\n")


def own_slot(program: Program) -> str:
    if program.slots_each == 1:
        return "index"
    if program.interleaved:
        return f"round % {program.slots_each} * {len(program.roles)} + index"
    return f"index * {program.slots_each} + round % {program.slots_each}"


def statements(program: Program, access: Access, place: Place) -> list[str]:
    heads = [f"if (round % {access.period} == 0)"] if access.period > 1 else []
    if access.action == "scan":
        heads.append(f"for (unsigned i = 0; i < {program.elements}; i++)")
    statement = STATEMENTS[access.action].format(place("i" if access.action == "scan" else "mine", access.field))
    return ["    " * depth + text for depth, text in enumerate([*heads, statement])]


def loop(program: Program, role: Role, name: str, pointer: str, place: Place | None) -> str:
    """`pointer` declares what `place` refers to. Without a `place`, only the private work is left."""
    setup = ["struct worker *self = argument;", "uint64_t state = self->state, round = self->rounds;",
             "unsigned work = self->work;", *([pointer] if pointer else [])]
    body = []
    if place and program.is_array and any(access.action != "scan" for access in role):
        setup.append("unsigned index = self->index;")
        body.append(f"size_t mine = {own_slot(program)};")
    for access in role:
        body += statements(program, access, place) if place else []
        body += ["state = digest(state, work);"] if access.work_follows else []
    return "\n".join([f"static void *{name}(void *argument)", "{", *(f"    {text}" for text in setup), "",
                      "    for (; !atomic_load_explicit(&control.stop, memory_order_relaxed); round++) {",
                      *(f"        {text}" for text in body), "    }", "    self->state = state;",
                      "    self->rounds = round;", "    return NULL;", "}", ""])


def loops(program: Program, prefix: str, pointer: str, place: Place | None) -> tuple[list[str], str]:
    """The functions, of which threads with one role share one, and the list of each thread's function."""
    names = {role: f"{prefix}_{program.roles.index(role)}" for role in program.roles}
    return ([loop(program, role, name, pointer, place) for role, name in names.items()],
            ", ".join(names[role] for role in program.roles))


def program_source(program: Program) -> str:
    """It prints the address of its object."""
    kind, name = ("slot", "slots") if program.is_array else ("shared", "shared")

    def place(slot: str, field: int) -> str:
        holder = f"slots[{slot}]." if program.is_array else "shared->" if program.on_heap else "shared."
        return holder + program.fields[field].name

    functions, roles = loops(program, "worker", f"struct {kind} *{name} = self->shared;" * program.on_heap, place)
    variables = (f"static struct {kind} {name}{f'[{program.elements}]' * program.is_array};\n"
                 f"static char title[{program.neighbour_size}];\n")
    allocations = (f"    char *title = malloc({program.neighbour_size});\n"
                   f"    struct {kind} *{name} = calloc({program.elements}, sizeof *{name});\n"
                   f"    if (!title || !{name})\n        return 1;\n")
    return PROGRAM.format(threads=len(program.roles), type=kind, roles=roles, neighbour_size=program.neighbour_size,
                          fields="\n".join(f"    {c_type(field)} {field.name};" for field in program.fields),
                          functions="\n".join([private_work(program), *functions]),
                          globals="" if program.on_heap else variables,
                          allocations=allocations if program.on_heap else "",
                          pointer=name if program.on_heap or program.is_array else f"&{name}")


def copy_source(program: Program, number: int, layout: Layout | None) -> tuple[list[str], str]:
    if layout is None:
        return loops(program, f"copy{number}", "", None)

    # With 128 added, no offset fits a short displacement, so the instructions of all copies have the same lengths.
    offsets, width = [LINE_PAIR + offset for offset in layout], len(program.fields)
    strides = {later - earlier for earlier, later in zip(offsets, offsets[width:])}

    def place(slot: str, field: int) -> str:
        if len(strides) > 1:  # The slots are not evenly spaced, so a table has to say where each lies.
            offset = f"offsets{number}[{slot} * {width} + {field}]"
        else:
            offset = str(offsets[field]) + "".join(f" + (size_t){slot} * {stride}" for stride in strides)
        return f"*({c_type(program.fields[field])} *)(base + {offset})"

    functions, roles = loops(program, f"copy{number}", "char *base = self->shared;", place)
    if len(strides) > 1:
        functions.insert(0, f"static const unsigned offsets{number}[] = {{{', '.join(map(str, offsets))}}};\n")
    return functions, roles


def copies_source(program: Program, layouts: Sequence[Layout | None]) -> str:
    """For referee_driver.c: the loops once for each layout. `None` stands for the private work alone."""
    copies = [copy_source(program, number, layout) for number, layout in enumerate(layouts)]
    return "\n".join(['#include "referee_driver.h"\n', private_work(program),
                      *(text for texts, _ in copies for text in texts),
                      f"const unsigned thread_count = {len(program.roles)};",
                      f"const Loop loops[] = {{{', '.join(roles for _, roles in copies)}}};\n"])
