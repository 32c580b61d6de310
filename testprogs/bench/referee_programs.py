"""The referee's programs, drawn from a seed. Nothing here knows what a profiler should say about them.

A program has one shared object: a struct, or an array of slots that belong to the threads. Each thread goes round a
loop in which it uses some fields, each at its own rate, and does private work in between.
"""

import random
from dataclasses import dataclass
from typing import Literal

Action = Literal["read", "write", "update", "atomic", "scan"]

NAMES = ("count", "limit", "epoch", "bytes", "head", "tail", "flags", "total", "last", "level", "serial", "credit")
WRITES: tuple[Action, ...] = ("write", "update", "atomic")
PERIODS = (1, 1, 1, 1, 1, 2, 4, 16, 64, 1024)
SCAN_PERIODS = (1, 1, 4, 16, 64, 1024)
LONGEST_BUSY_PERIOD = 4
LEAST_COST, MOST_COST = 0.05, 0.60


@dataclass(frozen=True)
class Field:
    name: str
    size: int
    offset: int


@dataclass(frozen=True)
class Access:
    """In an array, a scan reads the field of every slot, and the other actions use a slot of the thread's own."""
    field: int
    action: Action
    period: int  # It happens once in so many rounds.
    work_follows: bool


Role = tuple[Access, ...]
Use = tuple[list[int], Action]  # Fields that are used together, and what is done to them.


@dataclass(frozen=True)
class Program:
    seed: int
    fields: tuple[Field, ...]
    roles: tuple[Role, ...]  # One for each thread.
    on_heap: bool
    neighbour_size: int  # An idle object of this size comes first, so that the shared one starts anywhere in a line.
    work_stores: bool  # Whether private work stores to the stack, or stays in registers.
    cost: float  # The part of the time that the object is to take.
    slots_each: int = 0  # How many slots each thread uses in turn; 0 for a struct.
    spare_slots: int = 0
    interleaved: bool = False  # Whether a thread's slots alternate with the others', or lie together.

    @property
    def is_array(self) -> bool:
        return self.slots_each > 0

    @property
    def elements(self) -> int:
        return self.slots_each * len(self.roles) + self.spare_slots if self.is_array else 1

    @property
    def stride(self) -> int:
        return round_up(self.fields[-1].offset + self.fields[-1].size, max(field.size for field in self.fields))

    def owner(self, slot: int) -> int | None:
        if slot >= self.elements - self.spare_slots:
            return None
        return slot % len(self.roles) if self.interleaved else slot // self.slots_each


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def draw_fields(rng: random.Random, count: int) -> tuple[Field, ...]:
    fields, end = [], 0
    for name in rng.sample(NAMES, count):
        size = rng.choice((4, 8, 8))
        fields.append(Field(name, size, round_up(end, size)))
        end = fields[-1].offset + size
    return tuple(fields)


def draw_bundles(rng: random.Random, fields: int) -> list[list[int]]:
    """Some fields always go together, as a sum does with its count, or a message with its serial number."""
    bundles: list[list[int]] = []
    for field in rng.sample(range(fields), fields):
        if not bundles or rng.random() > 0.35:
            bundles.append([])
        bundles[-1].append(field)
    return bundles


def draw_role(rng: random.Random, uses: list[Use], spacing: float) -> Role:
    """`spacing` is the chance that private work follows a use. Some always ends the round."""
    role: list[Access] = []
    for place, (bundle, action) in enumerate(rng.sample(uses, len(uses))):
        period = rng.choice(SCAN_PERIODS if action == "scan" else PERIODS)
        work_follows = place == len(uses) - 1 or rng.random() < spacing
        role += [Access(field, action, period, work_follows and field == bundle[-1]) for field in bundle]
    return tuple(role)


def draw_users(rng: random.Random, threads: int) -> dict[int, Action]:
    """What each thread does with one bundle of a struct's fields."""
    one, write = rng.randrange(threads), rng.choice(WRITES)
    others = [thread for thread in range(threads) if thread != one]
    some = rng.sample(others, rng.randint(1, len(others)))
    match rng.choice(("never written", "one user", "one writer", "several writers")):
        case "never written":
            return {thread: "read" for thread in rng.choice(([one], [one, *some]))}
        case "one user":
            return {one: write}
        case "one writer":
            return {thread: write if thread == one else "read" for thread in (one, *some)}
        case _:
            return {thread: write for thread in (one, *some)}


def draw_struct_roles(rng: random.Random, fields: int, threads: int, spacing: float) -> tuple[Role, ...]:
    bundles = draw_bundles(rng, fields)
    if rng.random() < 0.2:
        choices: tuple[Action, ...] = ("read", "read", *WRITES)
        return (draw_role(rng, [(bundle, rng.choice(choices)) for bundle in bundles], spacing),) * threads
    users = [(bundle, draw_users(rng, threads)) for bundle in bundles]
    return tuple(draw_role(rng, [(bundle, actions[thread]) for bundle, actions in users if thread in actions], spacing)
                 for thread in range(threads))


def draw_array_roles(rng: random.Random, fields: int, threads: int, spacing: float) -> tuple[Role, ...]:
    actions: tuple[Action, ...] = ("read", *WRITES)
    own = [(bundle, rng.choice(actions)) for bundle in draw_bundles(rng, fields)]
    scan: list[Use] = [([rng.randrange(fields)], "scan")]
    first, rest = rng.choices([(own, own), (own + scan, own + scan), (own + scan, own), (scan, own)], (4, 3, 2, 1))[0]
    if first == rest and rng.random() < 0.5:
        return (draw_role(rng, first, spacing),) * threads
    return tuple(draw_role(rng, rest if thread else first, spacing) for thread in range(threads))


def is_busy(roles: tuple[Role, ...]) -> bool:
    """Every thread uses the object often, and one writes it often. Without that it could not take its share of time."""
    often = [[access for access in role if access.period <= LONGEST_BUSY_PERIOD] for role in roles]
    return all(often) and any(access.action in WRITES for role in often for access in role)


def draw_program(seed: int, threads: int) -> Program:
    rng = random.Random(seed)
    is_array = rng.random() < 0.3
    fields = draw_fields(rng, rng.randint(1, 3) if is_array else rng.randint(2, 6))
    spacing = rng.choice((0, 0, 0.3, 1))
    draw_roles = draw_array_roles if is_array else draw_struct_roles
    while not is_busy(roles := draw_roles(rng, len(fields), threads, spacing)):
        pass
    # The numbers of slots are odd and the periods are powers of two, so a rare access still comes to every slot.
    return Program(seed, fields, roles, on_heap=rng.random() < 0.5, neighbour_size=16 * rng.randint(2, 9),
                   work_stores=rng.random() < 0.5, cost=rng.uniform(LEAST_COST, MOST_COST),
                   slots_each=rng.choice((1, 1, 1, 3, 7)) if is_array else 0,
                   spare_slots=rng.choice((0, 0, 6, 30)) if is_array else 0, interleaved=rng.random() < 0.7)


def shape(program: Program) -> str:
    scanned = any(access.action == "scan" for role in program.roles for access in role)
    what = f"{program.elements} slots" if program.is_array else f"{len(program.fields)} fields"
    return f"{'heap' if program.on_heap else 'global'} {what}{' scanned' if scanned else ''}"


def describe(program: Program) -> list[str]:
    def step(access: Access) -> str:
        return (f"{access.action} {program.fields[access.field].name}"
                f"{f' (1 in {access.period})' if access.period > 1 else ''}{', WORK' if access.work_follows else ''}")

    lines = [f"{shape(program)}: " + ", ".join(f"{field.name} at {field.offset}" for field in program.fields)]
    if program.is_array:
        order = ", interleaved" if program.interleaved and program.slots_each > 1 else ""
        lines[0] += f"; {program.stride} bytes each, {program.slots_each} for each thread{order}"
    return lines + [f"thread {thread}: {', '.join(map(step, role))}" for thread, role in enumerate(program.roles)]
