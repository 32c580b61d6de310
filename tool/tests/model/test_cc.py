"""`hitmap cc` as a build's compiler."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from build_tree import HITMAP, findings, words
from model_support import compile_for_model, lines_on, modelled, record, require_model
from support import assert_refused, compile_c, hitmap, require

LIBRARY = """
volatile long hits[8] __attribute__((aligned(64)));
void hit(int me) { for (int i = 0; i < 1000; i++) hits[me]++; }
"""
MAIN = """
#include <atomic>
#include <condition_variable>
#include <cstdio>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>
extern "C" void hit(int);
thread_local int mine;
int main() {
    std::mutex lock;
    std::condition_variable changed;
    auto sum = std::make_shared<int>(0);
    std::vector<std::thread> threads;
    for (int i = 1; i <= 2; i++)
        threads.emplace_back([&, i, sum] {
            mine = i;
            try { hit(i); throw std::runtime_error("done"); } catch (const std::exception &) {}
            std::atomic_thread_fence(std::memory_order_seq_cst);
            std::lock_guard<std::mutex> held(lock);
            *sum += mine;
            changed.notify_all();
        });
    { std::unique_lock<std::mutex> held(lock); changed.wait(held, [&] { return *sum == 3; }); }
    for (auto &thread : threads) thread.join();
    std::printf("sum %d\\n", *sum);
}
"""
BUILDS = {
    "make": ("Makefile", """
out/app: main.o libhit.so ; mkdir -p out && $(CXX) -pthread main.o -L. -lhit -Wl,-rpath,$(CURDIR) -o $@
libhit.so: hit.o ; $(CC) -shared -Wl,-z,defs $^ -o $@
CFLAGS = -O2 -fPIC -flto -Wall -Werror -D_FORTIFY_SOURCE=2
CXXFLAGS = -O2 -Wall -Werror
""", [["make"]]),
    "cmake": ("CMakeLists.txt", """
cmake_minimum_required(VERSION 3.13)
project(app C CXX)
find_package(Threads REQUIRED)
add_library(hit SHARED hit.c)
add_executable(app main.cpp)
target_link_libraries(app hit Threads::Threads)
""", [["cmake", "-B", "out"], ["cmake", "--build", "out"]]),
    "meson": ("meson.build", """
project('app', 'c', 'cpp', default_options: ['werror=true'])
executable('app', 'main.cpp', link_with: shared_library('hit', 'hit.c'), dependencies: dependency('threads'))
""", [["meson", "setup", "out"], ["meson", "compile", "-C", "out"]]),
}


@pytest.mark.parametrize("c, cxx", [("gcc", "g++"), ("clang", "clang++")])
@pytest.mark.parametrize("system", BUILDS)
@pytest.mark.quick_cases("make-clang-*", "cmake-gcc-*", "meson-gcc-*")
def test_a_project_with_a_shared_library(system, c, cxx):
    require_model()
    require(system, c, cxx)
    name, text, commands = BUILDS[system]
    for path, content in ((name, text), ("hit.c", LIBRARY), ("main.cpp", MAIN)):
        Path(path).write_text(content)
    compilers = {"CC": shlex.join(words(HITMAP, "cc", c)), "CXX": shlex.join(words(HITMAP, "cc", cxx))}
    for command in commands:
        subprocess.run(command, env=os.environ | compilers, check=True)

    assert subprocess.run(["out/app"], capture_output=True, text=True).stdout == "sum 3\n"
    report, done = record("--", "out/app")
    assert done.stdout == "sum 3\n"
    [line] = lines_on(report, "hits")
    assert line["verdict"] == "false" and line["coherence"]["stores"] == 2000
    assert report["coverage"]["gap"] is None


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_openmp_gets_the_modelled_cores(compiler):
    Path("sums.c").write_text("""
        #include <omp.h>
        #include <stdio.h>
        volatile long sums[16] __attribute__((aligned(64)));
        int main(void) {
            long total = 0, entered = 0;
            #pragma omp parallel reduction(+ : total)
            {
                #pragma omp for schedule(dynamic, 100)
                for (int i = 0; i < 16000; i++) sums[omp_get_thread_num()]++;
                #pragma omp critical
                entered++;
                total += sums[omp_get_thread_num()];
            }
            printf("%ld %ld\\n", entered, total);
        }""")
    if subprocess.run(["sh", "-c", f"{compiler} -fopenmp sums.c -o plain"], capture_output=True).returncode:
        pytest.skip(f"{compiler} has no OpenMP")
    report, done = record("--cores", 16, "--", compile_for_model("sums", "sums.c", "-fopenmp", compiler=compiler))
    assert done.stdout == "16 16000\n"
    assert [line["verdict"] for line in lines_on(report, "sums")] == ["false", "false"]
    assert report["coverage"]["gap"] is None


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("name, flags", [("all.h", []), ("all.in", ["-x", "c-header"]), ("all.in", ["-xc-header"])])
def test_a_header_is_precompiled_and_not_linked(name, flags, compiler):
    Path(name).write_text("int hit(void);")
    assert compile_for_model("all.gch", *flags, name, compiler=compiler).stat().st_size > 0


def test_an_uninstrumented_library_is_named():
    Path("hit.c").write_text(LIBRARY)
    Path("main.cpp").write_text(MAIN)
    library = compile_c("libhit.so", "-shared", "-fPIC", "hit.c")
    report = modelled("--", compile_for_model("app", "main.cpp", library, compiler="g++"))
    assert lines_on({"lines": findings(report)}, "hits") == []
    assert report["totals"]["inconclusive"] and report["coverage"]["gap"].endswith("made in libhit.so")


def test_questions_and_errors_pass_through():
    require_model()
    assert hitmap("cc", "gcc", "-dumpversion").stdout == subprocess.check_output(["gcc", "-dumpversion"], text=True)
    assert hitmap("cc", "gcc", "-v").returncode == 0
    Path("bad.c").write_text("int main(void) { return missing; }")
    done = hitmap("cc", "gcc", "bad.c")
    assert done.returncode == 1 and "missing" in done.stderr


@pytest.mark.parametrize("arguments, phrase", [
    ([], "takes a compiler"),
    (["-O2", "a.c"], "takes a compiler"),
    (["no-such-compiler", "a.c"], "command not found"),
    (["ls", "a.c"], "neither gcc nor clang"),
    (["gcc", "-static", "a.c"], "-static"),
    (["gcc", "-fsanitize=address", "a.c"], "-fsanitize=address"),
])
def test_bad_commands(arguments, phrase):
    require_model()
    assert_refused(hitmap("cc", *arguments), phrase)
