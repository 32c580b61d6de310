"""Ways to lay out a program's object: as it lies, split in the ways that one might try, and as a report advises.

A cell is one field of one element, and a struct is a single element. A layout gives the offset of every cell from an
address that starts a pair of lines, since some CPUs fetch lines in pairs. The same grouping always gives the same
layout, so advice that matches a split shares its measurements.
"""

import itertools
from typing import Hashable, Sequence

from build_tree import Report
from referee_programs import Field, Program, round_up

LINE = 64
LINE_PAIR = 2 * LINE
GROUPING_KINDS = ("separate_fields", "isolate_objects")

Layout = tuple[int, ...]


def cells(program: Program) -> list[tuple[int, Field]]:
    return list(itertools.product(range(program.elements), program.fields))


def as_declared(program: Program, address: int) -> Layout:
    return tuple(address % LINE_PAIR + element * program.stride + field.offset for element, field in cells(program))


def grouped(program: Program, groups: Sequence[Hashable], alignment: int = LINE) -> Layout:
    """`groups` has a label for each cell. Cells with one label are packed together, on lines of their own."""
    sizes = [field.size for _, field in cells(program)]
    offsets, end = [0] * len(sizes), 0
    for group in dict.fromkeys(groups):
        end = round_up(end, alignment)
        for cell, size in enumerate(sizes):
            if groups[cell] == group:
                offsets[cell] = round_up(end, size)
                end = offsets[cell] + size
    return tuple(offsets)


def padded(program: Program, start: int, stride: int, new_stride: int) -> Layout:
    return tuple(start + offset // stride * new_stride + offset % stride for offset in as_declared(program, 0))


def by_owner(program: Program, alignment: int = LINE) -> Layout:
    return grouped(program, [program.owner(element) for element, _ in cells(program)], alignment)


def splits(program: Program) -> dict[Layout, str]:
    """Each has a name. A struct's include every two-way partition, and so each field alone."""
    if program.is_array:
        return {by_owner(program): "slots by thread",
                **{padded(program, 0, program.stride, stride): f"stride {stride}" for stride in (LINE, LINE_PAIR)}}
    names = [field.name for field in program.fields]
    found = {grouped(program, names): "all apart"}
    for count in range(1, len(names) // 2 + 1):
        for chosen in itertools.combinations(names, count):
            found.setdefault(grouped(program, [name in chosen for name in names]), f"{'+'.join(chosen)} apart")
    return found


def group_of_cells(program: Program, address: int, line: Report) -> list[int | None]:
    """For each cell, which group of the line's fix has it. Members are matched by address, since names may lack."""
    line_start = int(str(line["address"]), 0) - address

    def group_at(start: int, size: int) -> int | None:
        return next((number for number, group in enumerate(line["fix"]["groups"]) for member in group
                     if -size < start - line_start - member["offset"] < member["size"]), None)

    found = [group_at(element * program.stride + field.offset, field.size) for element, field in cells(program)]
    if not program.is_array:
        return found

    # Groups that tell an element's fields apart change the element's type, and so every element.
    width = len(program.fields)
    of_field = [set(found[field::width]) - {None} for field in range(width)]
    if all(len(groups) <= 1 for groups in of_field) and any(
            len(set(found[first:first + width]) - {None}) > 1 for first in range(0, len(found), width)):
        return [next(iter(groups), None) for groups in of_field] * program.elements
    # Other groups tell elements apart, and a field that is not named stays with its element.
    for first in range(0, len(found), width):
        named = next((group for group in found[first:first + width] if group is not None), None)
        found[first:first + width] = [named if group is None else group for group in found[first:first + width]]
    return found


def separated(program: Program, address: int, lines: list[Report], alignment: int) -> Layout:
    """Honours the groups of all the lines at once. What is in no group stays with the first."""
    labels = list(zip(*(group_of_cells(program, address, line) for line in lines)))
    named = [label for label in labels if any(group is not None for group in label)]
    if not named:
        return as_declared(program, address)
    first = min(named, key=lambda label: [(group is None, group) for group in label])
    labels = [label if label in named else first for label in labels]
    if labels == labels[:len(program.fields)] * program.elements and len(set(labels)) > 1:
        return grouped(program, [(element, label) for (element, _), label in zip(cells(program), labels)], alignment)
    return grouped(program, labels, alignment)


def moves_of(line: Report) -> list[Report]:
    """The line once for each move that it advises, since a fix may name a further one."""
    fix = line.get("fix")
    return [line, *moves_of(line | {"fix": fix.get("also")})] if fix and fix["moves_data"] else []


def advised(program: Program, address: int, lines: list[Report]) -> Layout:
    """The layout after the first move that the object's lines advise. If it forms groups, all such moves apply."""
    moving = [move for line in lines for move in moves_of(line)]
    if not moving:
        return as_declared(program, address)
    fix = moving[0]["fix"]
    alignment = fix.get("alignment")
    start = 0 if alignment and alignment >= LINE else round_up(address, alignment or 1) % LINE_PAIR
    match fix["kind"]:
        case kind if kind in GROUPING_KINDS:
            return separated(program, address, [line for line in moving if line["fix"]["kind"] in GROUPING_KINDS],
                             max(alignment or LINE, LINE))
        case "pad_elements":
            return padded(program, start, fix["stride"], fix["new_stride"])
        case "align_allocation" | "pad_allocation":
            # The object's neighbours are idle, so only its start matters.
            return as_declared(program, start)
        case "partition_elements":
            # A struct has no elements to deal out, so nobody could follow this advice.
            return by_owner(program, alignment or LINE) if program.is_array else as_declared(program, address)
    raise RuntimeError(f"the referee cannot apply a fix of the kind '{fix['kind']}'")


def lines_on_object(program: Program, address: int, report: Report) -> list[Report]:
    return [line for line in report["lines"]
            if -report["line_size"] < int(str(line["address"]), 0) - address < program.elements * program.stride]
