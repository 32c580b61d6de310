"""As root, on another user's process: hitmap opens nothing that it only names, and is not made to wait or swell."""

import ctypes
import functools
import os
import re
import shutil
import signal
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

import postgres
from build_tree import HITMAP, SOURCE, words
from model_support import require_model
from steering import assert_ends_well, other_user, require_namespaces, start, steered, tell, wait_until_named
from support import PROGRAMS, compile_c, hitmap, json_report, require_perf, wait_for
from windows import state_of

IN_ACCESS = 1
SECTION = struct.Struct("<IIQQQQIIQQ")
FLAGS, OFFSET, SIZE = 2, 4, 5
SHF_COMPRESSED = 0x800
MOST_KILOBYTES = 300_000


@pytest.fixture(autouse=True)
def home(monkeypatch):
    """The other user's folder, in which the test runs."""
    require_perf()
    other_user()
    with postgres.ordinary_users_folder() as folder:
        monkeypatch.chdir(folder)
        yield folder


def give_away(*paths):
    for path in paths:
        os.chmod(path, 0o755)
        os.chown(path, other_user()["user"], -1)


def run_as_other(spawn, program, *arguments):
    give_away(program)
    return start(spawn, Path(program).resolve(), *arguments, **other_user())[0]


def attach(spawn, target):
    recorder = spawn(HITMAP, "run", "--format", "json", "-o", "report", "-p", target.pid, stderr=subprocess.PIPE)
    wait_for(Path("hitmap.data").exists)
    return recorder


def finish(recorder, target):
    """Returns the report. hitmap must end, and in little memory."""
    assert_ends_well(target)
    wait_for(lambda: state_of(recorder.pid) == "Z", 60)
    _, status, usage = os.wait4(recorder.pid, 0)
    assert status == 0 and usage.ru_maxrss < MOST_KILOBYTES, recorder.stderr.read()
    return Path("report").read_text()


def profile_as_root(spawn, program):
    target = run_as_other(spawn, program)
    recorder = attach(spawn, target)
    wait_until_named()
    return finish(recorder, target)


@pytest.fixture
def tripwire(spawn):
    """Puts a FIFO at a path. The function that it returns says whether that has been opened since."""
    def lay(path):
        os.mkfifo(path)
        writer = spawn("sh", "-c", 'echo; exec 3>"$0"', path, stdout=subprocess.PIPE)
        writer.stdout.readline()
        return lambda: writer.poll() is not None
    return lay


def watch_reads(path):
    """The function that it returns says whether the file has been read since."""
    libc = ctypes.CDLL(None)
    events = open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0)
    assert libc.inotify_add_watch(events.fileno(), os.fsencode(path), IN_ACCESS) >= 0
    return lambda: bool(events.read(4096))


def objcopy(*arguments):
    subprocess.run(words("objcopy", *arguments), check=True)


def split_off_dwarf(link="program.debug"):
    objcopy("--only-keep-debug", steered(), "program.debug")
    Path("link").write_bytes(link.encode().ljust(len(link) // 4 * 4 + 8, b"\0"))
    objcopy("--strip-debug", "--add-section", ".gnu_debuglink=link", steered(), "program")


def test_its_own_debug_file_beside_it_is_read(spawn):
    split_off_dwarf()
    give_away("program.debug")
    assert "genuine.asker" in profile_as_root(spawn, "program")


@pytest.mark.parametrize("route", ["a secret beside it", "a symbolic link", "dots"])
def test_a_debug_link_leads_to_nothing_else(route, spawn, folder):
    split_off_dwarf(f"../../../..{folder}/program.debug" if route == "dots" else "program.debug")
    if route == "a secret beside it":
        secret = Path("program.debug")
        secret.chmod(0o600)
    else:
        secret = shutil.move("program.debug", folder)
        os.symlink(secret, "program.debug")
    was_read = watch_reads(secret)
    assert "asker" not in profile_as_root(spawn, "program") and not was_read()


@pytest.mark.parametrize("named_by", ["debug link", "dwz link", "split DWARF"])
def test_a_fifo_that_a_binary_names_is_not_opened(named_by, tripwire, spawn, home):
    if named_by == "debug link":
        split_off_dwarf(fifo := "fifo")
    elif named_by == "dwz link":
        if not shutil.which("dwz"):
            pytest.skip("dwz is not installed")
        copies = [shutil.copy(steered(), name) for name in ("program", "twin")]
        subprocess.run(words("dwz", "-m", fifo := home / "common", *copies), check=True)
    else:
        compile_c("program", "-g", "-gsplit-dwarf", PROGRAMS / "steered.c")
        [fifo] = home.glob("*.dwo")
    Path(fifo).unlink(missing_ok=True)
    was_opened = tripwire(fifo)
    profile_as_root(spawn, "program")
    assert not was_opened()


@pytest.mark.parametrize("bait", ["FIFO", "link to a secret", "link to its folder"])
def test_what_takes_a_mapped_files_place_is_not_read(bait, tripwire, spawn, folder):
    os.mkdir("lib")
    give_away(shutil.copy(steered(), "lib/library"))
    secret = Path(shutil.copy(steered(), folder / "library"))
    target = run_as_other(spawn, shutil.copy(steered(), "program"))
    recorder = attach(spawn, target)
    recorder.send_signal(signal.SIGSTOP)
    wait_for(lambda: state_of(recorder.pid) == "T")
    tell(target, "map lib/library")
    tell(target, "exec")  # so that only its path is left to go by
    os.rename("lib/library", "moved")
    if bait == "FIFO":
        was_read = tripwire("lib/library")
    elif bait == "link to a secret":
        os.symlink(secret, "lib/library")
    else:
        os.rmdir("lib")
        os.symlink(folder, "lib")
    if bait != "FIFO":
        was_read = watch_reads(secret)
    recorder.send_signal(signal.SIGCONT)
    finish(recorder, target)
    assert not was_read()


@pytest.mark.parametrize("has_its_own", [False, True])
def test_a_containers_debug_file_is_sought_inside_it(has_its_own, spawn, home):
    require_namespaces()
    os.mkdir("bin")
    split_off_dwarf()
    was_read = watch_reads(shutil.copy("program.debug", "bin"))
    os.mkdir("root")
    script = f"""set -e; mount --rbind / root; cd root; pivot_root . .{home}/root; cd {home}
                 mount -t tmpfs none bin; cp program {"program.debug" * has_its_own} bin; exec bin/program"""
    target, _ = start(spawn, "unshare", "--mount", "sh", "-c", script)
    if os.readlink(f"/proc/{target.pid}/exe") != f"{home}/bin/program":
        pytest.skip("in a chroot, /proc does not spell a container's paths from the container's root")
    recorder = attach(spawn, target)
    wait_until_named()
    assert ("genuine.asker" in finish(recorder, target)) == has_its_own and not was_read()


class Elf:
    """A copy of the program, with sections to spoil."""

    def __init__(self):
        self.bytes = bytearray(steered().read_bytes())
        self.table, = struct.unpack_from("<Q", self.bytes, 0x28)
        count, names = struct.unpack_from("<HH", self.bytes, 0x3c)
        self.sections = [list(SECTION.unpack_from(self.bytes, self.table + i * SECTION.size)) for i in range(count)]
        self.names = self.sections[names][OFFSET]

    def section(self, name):
        return next(row for row in self.sections if self.bytes.startswith(name + b"\0", self.names + row[0]))

    def replace(self, name, content):
        self.bytes += bytes(-len(self.bytes) % 8)
        self.section(name)[OFFSET:SIZE + 1] = len(self.bytes), len(content)
        self.bytes += content

    def save(self, path, size=0):
        for i, row in enumerate(self.sections):
            SECTION.pack_into(self.bytes, self.table + i * SECTION.size, *row)
        Path(path).write_bytes(self.bytes)
        os.truncate(path, max(size, len(self.bytes)))
        return path


def huge_symbol_table(elf):
    elf.section(b".symtab")[SIZE] = 24 << 25
    return 1 << 30


def countless_sections(elf):
    struct.pack_into("<H", elf.bytes, 0x3c, 0)
    elf.sections[0][SIZE] = 1 << 22
    return 1 << 30


def one_long_name_for_all(elf):
    elf.replace(b".strtab", b"x" * (1 << 20) + b"\0")
    elf.replace(b".symtab", b"".join(struct.pack("<IBBHQQ", i, 0x11, 0, 1, 64 * i, 8) for i in range(1000)))
    return 0


def compressed_symbol_names(elf):
    elf.replace(b".strtab", compressed_zeros())
    elf.section(b".strtab")[FLAGS] |= SHF_COMPRESSED
    return 0


@functools.cache
def compressed_zeros(megabytes=400):
    packer = zlib.compressobj(1)
    stream = b"".join(packer.compress(bytes(1 << 20)) for _ in range(megabytes)) + packer.flush()
    return struct.pack("<IIQQ", 1, 0, megabytes << 20, 1) + stream


@pytest.mark.parametrize("spoil", [huge_symbol_table, countless_sections, one_long_name_for_all,
                                   compressed_symbol_names])
def test_a_binary_that_claims_too_much_is_left_unread(spoil, spawn):
    elf = Elf()
    target = run_as_other(spawn, elf.save("program", spoil(elf)))
    assert "program is past the limits" in finish(attach(spawn, target), target)


def test_dwarf_that_inflates_too_far_is_left_unread(spawn):
    elf = Elf()
    elf.replace(b".debug_str", compressed_zeros())
    elf.section(b".debug_str")[FLAGS] |= SHF_COMPRESSED
    assert "genuine" in profile_as_root(spawn, elf.save("program"))


def test_a_name_that_doubles_as_it_is_demangled_is_left_as_it_is(spawn):
    # Each argument is a pair of the one before it.
    name = "_Z7genuineI1aIiiE" + "".join(f"S0_IS{at}_S{at}_E" for at in "123456789ABCDEFGHIJKLMNOPQRSTUVWXY") + "E"
    objcopy("--strip-debug", f"--redefine-sym=genuine={name}", steered(), "program")
    assert name[:40] in profile_as_root(spawn, "program")


def test_its_names_and_its_command_line_reach_no_terminal(spawn):
    escape = "\x1b]0;x\x07\x9b2J"
    objcopy(f"--redefine-sym=work=work{escape}", steered(), f"a{escape}")
    target = run_as_other(spawn, f"a{escape}", escape, *["x" * 100_000] * 10)
    tell(target, f"name n{escape}")
    recorder = attach(spawn, target)
    wait_until_named("]0;x")
    finish(recorder, target)
    text = hitmap("report")
    assert "]0;x" in text.stdout and len(json_report()["command"]) < 20_000
    for shown in text.stdout, text.stderr, recorder.stderr.read(), Path("report").read_text():
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", shown)


@pytest.fixture
def scribbler():
    return compile_c("scribbler", "-I", SOURCE / "tool", "-I", SOURCE / "libanalyze", PROGRAMS / "scribbler.c")


def test_wild_records_in_the_heap_log_leave_a_whole_recording(scribbler):
    done = hitmap("record", "--heap", scribbler, "heap")
    assert done.returncode == 0 and json_report()["complete"], done.stderr


@pytest.mark.parallel
def test_the_models_arena_gets_no_stranger_read_or_killed(scribbler, spawn):
    require_model()
    stranger = spawn(shutil.copy(shutil.which("sleep"), "./stranger"), 600)
    wait_for(lambda: state_of(stranger.pid) == "S")
    was_read = watch_reads("stranger")
    recorder = spawn(HITMAP, "record", "--source", "model", "--heap", "env", scribbler, "model", stranger.pid,
                     stdin=subprocess.PIPE, stderr=subprocess.PIPE)
    assert any("Deadlock" in row for row in recorder.stderr)
    assert "wrote over the model's memory" in recorder.communicate(timeout=60)[1]
    assert recorder.returncode == 0 and not json_report()["complete"]
    assert stranger.poll() is None and not was_read()
