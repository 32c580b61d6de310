"""The model gives an all-clear only for a run that it saw."""

from pathlib import Path

import pytest

from layouts import check
from model_support import compile_for_model, model_program, modelled, whatif
from support import assert_refused, compile_c, hitmap

SOURCE = """
#include <pthread.h>
struct { _Alignas(64) volatile long n; } tallies[4], spare[4];
volatile int stop;
typedef struct { long parts[40]; } Sums;
void bump(volatile long *n);

/* The compiler hooks no store to the struct that it returns, nor to the local array. */
__attribute__((noinline)) Sums sum_up(long seed)
{
    Sums sums = {0};
    long local[64] = {0};
    for (long i = 0; i < 1000; i++)
        local[(i * seed) % 64] += i, sums.parts[(i * seed) % 40] += local[i % 64];
    return sums;
}

static void *work(void *me)
{
    volatile long *n = &tallies[(long)me].n;
    for (long i = 0; i < 5000 && !stop; i++) {
        STEP;
    }
    return (void *)sum_up((long)me).parts[(long)me];
}

int main(void)
{
    pthread_t threads[THREADS + 1];
    for (long i = 1; i < THREADS; i++)
        pthread_create(&threads[i], 0, work, (void *)i);
    work(0);
    for (long i = 1; i < THREADS; i++)
        pthread_join(threads[i], 0);
    return tallies[0].n < 0;
}
"""
HARMLESS = """++*n; __asm__ volatile("pause"); __asm__ volatile("" : "+m"(*n) : : "memory"); \
__asm__ volatile("mfence; lock orq $0, (%%rsp); rdtsc" : : : "rax", "rdx", "memory")"""


def run(step, *flags, threads=4, compiler="gcc", machine=()):
    Path("program.c").write_text(f"#define STEP {step}\n#define THREADS {threads}\n{SOURCE}")
    return modelled(*machine, "--", compile_for_model("program", "program.c", *flags, compiler=compiler))


def assert_inconclusive(report, phrase):
    coverage = report["coverage"]
    assert report["totals"]["inconclusive"] and phrase in coverage["gap"]
    for rule in ("no-false-sharing tallies", "transfers <= 1000000", "false-transfers tallies <= 1000000"):
        assert_refused(check(rule, "hitmap.data"), coverage["gap"], coverage["remedy"])
    assert coverage["gap"] in " ".join(whatif("--suggest")["notes"])


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O3", "-s", "-fno-plt"]], ids=" ".join)
def test_a_clean_program_with_harmless_assembly_gets_a_plain_all_clear(flags, compiler):
    assert run(HARMLESS, *flags, compiler=compiler)["coverage"]["gap"] is None
    assert hitmap("report").stdout.startswith("No contention found\n")
    assert check("no-false-sharing\ntransfers <= 100", "hitmap.data").returncode == 0


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("instruction", ["lock addq %1, %0", "addq %1, %0", "movq %1, %0"])
def test_assembly_that_writes_memory_is_a_gap(instruction, compiler):
    report = run(f'__asm__ volatile("{instruction}" : "+m"(*n) : "r"(i))', compiler=compiler)
    assert_inconclusive(report, "inline assembly or uninstrumented code in")
    assert "work" in report["coverage"]["gap"]


def test_assembly_is_found_in_a_stripped_program():
    report = run('__asm__ volatile("lock incq %0" : "+m"(*n))', "-s")
    assert report["totals"]["inconclusive"] and "the function at 0x" in report["coverage"]["gap"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("output, flags, name", [("bump.o", ["-c"], "bump.c"),
                                                 ("libbump.so", ["-shared", "-fPIC"], "libbump.so")])
def test_code_that_was_built_plainly_is_a_gap(output, flags, name, compiler):
    Path("bump.c").write_text("void bump(volatile long *n) { *n = 1; }")
    assert_inconclusive(run("bump(n)", compile_c(output, "bump.c", *flags), compiler=compiler), f"made in {name}")
    report = run("bump(n)", compile_for_model(output, "bump.c", *flags, compiler=compiler), compiler=compiler)
    assert not report["totals"]["inconclusive"]


def test_one_thread_or_one_core_shows_nothing():
    assert_inconclusive(run("++*n", threads=1), "only one thread")
    assert_inconclusive(run("++*n", machine=["--cores", 1]), "one core")


def test_a_trace_that_was_cut_short_is_a_gap():
    report = modelled("--max-size", "64K", "--", model_program("related.c"), "either_field", 256)
    assert report["totals"]["inconclusive"] and "--max-size" in report["coverage"]["remedy"]


def test_a_budget_on_an_object_that_was_never_used_cannot_pass():
    run("++*n")
    assert check("no-false-sharing tallies\ntransfers stop == 0", "hitmap.data").returncode == 0
    assert_refused(check("no-false-sharing spare", "hitmap.data"), "no access to spare")
    assert_refused(check("transfers spare <= 100", "hitmap.data"), "no access to spare")


def test_a_suspect_that_may_be_false_sharing_holds_the_rule_up():
    modelled("--", model_program("counted.c"), "own_words", 2)
    assert_refused(check("no-false-sharing line", "hitmap.data"), "unconfirmed suspect")
    assert check("no-false-sharing gate", "hitmap.data").returncode == 0
    modelled("--", model_program("counted.c"), "one_word", 2)
    assert check("no-false-sharing line", "hitmap.data").returncode == 0
