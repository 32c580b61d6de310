"""`hitmap compare` on commands whose metric is known, so that no outcome depends on timing."""

import json
import signal
import subprocess
from pathlib import Path

import pytest

from build_tree import HITMAP
from support import assert_refused, hitmap, wait_for

METRIC = ("--metric", r"tps = (\S+)")
HANG = "echo waiting; sleep 1000 & echo $! > pid.new; mv pid.new pid; wait"


def prints(expression):
    return f"echo tps = $(({expression}))"


def compare(*arguments, status=0):
    done = hitmap("compare", "--format", "json", *arguments)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout), done.stderr


def lines_of(name):
    return Path(name).read_text().splitlines()


def await_end_of_sleeper():
    stat = Path(f"/proc/{int(Path('pid').read_text())}/stat")

    def has_ended():
        try:
            return stat.read_text().split()[2] == "Z"
        except (FileNotFoundError, ProcessLookupError):
            return True
    wait_for(has_ended)


@pytest.mark.parametrize("b, flags, verdict", [
    ("1100 + HITMAP_RUN % 3", [], "better"),
    ("1100 + HITMAP_RUN % 3", ["--lower-is-better"], "worse"),
    ("1100 + HITMAP_RUN % 3", ["--margin", "15%"], "same"),
    ("900 + HITMAP_RUN % 3", [], "worse"),
    ("1010 + HITMAP_RUN % 3", [], "same"),
    ("800 + HITMAP_RUN % 2 * 500", [], "unclear"),
])
def test_verdicts(b, flags, verdict):
    result, _ = compare(*METRIC, *flags, prints(1000), prints(b))
    assert result["verdict"] == verdict
    assert result["interval"][0] < result["ratio"] < result["interval"][1]


def test_the_text_says_by_how_much():
    done = hitmap("compare", *METRIC, prints(1000), prints(1250))
    assert done.stdout.startswith("B is better than A: its metric is 25.0% higher\n")
    assert "1.250 to 1.250" in done.stdout


@pytest.mark.live
def test_wall_time_is_the_default_and_leaves_out_the_hooks():
    result, _ = compare("--runs", 2, "--warmup", 0, "--setup-a", "sleep 1", "true", "sleep 0.05")
    assert (result["metric"], result["lower_is_better"]) == (None, True)
    assert result["median_a"] < 1 and result["median_b"] >= 0.05


def test_runs_are_paired_in_balanced_order_and_placement_varies_between_pairs():
    command = 'echo "$HITMAP_RUN $HITMAP_SIDE ${#HITMAP_PADDING}" >> log'
    runs = compare("--warmup", 2, "--seed", 7, command, command)[0]["runs"]
    assert lines_of("log") == [f"{run['run']} {run['side']} {run['padding']}" for run in runs]
    assert [run["warmup"] for run in runs] == [True] * 4 + [False] * 40
    pairs = list(zip(runs[4::2], runs[5::2]))
    assert [(one["run"], two["run"]) for one, two in pairs] == [(n, n) for n in range(1, 21)]
    assert sorted(one["side"] + two["side"] for one, two in pairs) == ["AB"] * 10 + ["BA"] * 10
    assert all(one["padding"] == two["padding"] for one, two in pairs)
    assert len({one["padding"] for one, _ in pairs}) > 15


def test_a_seed_repeats_the_order():
    def plan(seed):
        return [(run["side"], run["padding"]) for run in compare("--seed", seed, "true", "true")[0]["runs"]]
    assert plan(1) == plan(1) != plan(2)


def test_warm_ups_do_not_count():
    result, _ = compare(*METRIC, prints(100), prints("HITMAP_RUN ? 200 : 9999"))
    assert result["interval"] == pytest.approx([2, 2])


def test_hooks_surround_each_run_even_one_that_fails():
    hooks = [word for name in ("setup", "setup-a", "setup-b", "teardown", "teardown-a", "teardown-b")
             for word in (f"--{name}", f"echo {name} >> log")]
    compare(*hooks, "echo A >> log", "echo B >> log; false", status=2)
    assert lines_of("log") == ["setup", "setup-a", "A", "teardown-a", "teardown",
                               "setup", "setup-b", "B", "teardown-b", "teardown"]


def test_a_server_started_by_a_set_up_lives_until_its_tear_down():
    compare("--runs", 2, "--setup", "yes & echo $! > pid", "--teardown", "kill $(cat pid)",
            *["sleep 0.02; grep -q '^State:.[RSD]' /proc/$(cat pid)/status"] * 2)
    await_end_of_sleeper()


@pytest.mark.parametrize("verdicts, status", [("worse", 1), ("better, same", 0), ("unclear,worse", 1)])
def test_fail_on(verdicts, status):
    assert compare(*METRIC, "--fail-on", verdicts, prints(100), prints(50), status=status)[0]["verdict"] == "worse"


def test_a_sweep_has_a_verdict_for_each_value():
    result, _ = compare(*METRIC, "--runs", 3, "--sweep", "n=50, 100,200", "--fail-on", "worse",
                        "echo tps = ${n}0", prints("{n} * {n} / 10"), status=1)
    assert [(point["value"], point["verdict"], point["ratio"]) for point in result["sweep"]["points"]] == [
        ("50", "worse", pytest.approx(0.5)), ("100", "same", 1), ("200", "better", pytest.approx(2))]
    assert (result["verdict"], result["ratio"]) == ("unclear", None)


def test_drift_outliers_and_a_constant_metric_are_warned_of():
    result, said = compare(*METRIC, prints("100 + HITMAP_RUN"), prints("HITMAP_RUN == 7 ? 300 : 100"))
    assert "warning: A drifted by +9.5%" in said and "warning: B has 1 outlier" in said
    assert [(run["side"], run["run"]) for run in result["runs"] if run["outlier"]] == [("B", 7)]
    assert "the metric was 5 in every run" in compare(*METRIC, prints(5), prints(5))[1]
    assert compare(*METRIC, prints("100 + HITMAP_RUN % 2"), prints(100))[0]["warnings"] == []


@pytest.mark.parametrize("pattern, output, value", [
    (r"tps = (\d+)$", r"tps = 1\r\ntps = 25\r\n", 25),
    (r"tps = (\S+)", r"\377\000 tps = 2.5e3", 2500),
    (r"tps = (\d+)", "tps = 25.75", 25.75),
    (r"tps = (\d+)\.", "tps = 25.75", 25),
    (r"tps = (\d+)", "tps = 25.", 25),
    (r",(\d+)", "25,100", 100),
    (r"(\d+) ms", "run-7 ms", 7),
    (r"(\s+\d+) ms", "run 3   7 ms", 7),
    (r"^(\d+),", "25,100", 25),
    (r"[0-9.]+", "took 0.5 s", 0.5),
])
def test_the_last_match_is_the_metric(pattern, output, value):
    result, _ = compare("--runs", 2, "--metric", pattern, f"printf '{output}'", f"printf '{output}' >&2")
    assert (result["median_a"], result["median_b"]) == (value, value)


@pytest.mark.parametrize("pattern, output, said", [
    (r"tps = (\d+)", "no luck", "printed nothing that matches"),
    (r"tps = (\d+)", "tps = 1,234,567", "only a part of a number"),
    (r"tps = ([\d.]+)", "tps = 1.2e+06", "only a part of a number"),
    (r"tps = ([\d.]+)", "tps = 19,5", "only a part of a number"),
    (r"(\d+)", "1,234", "only a part of a number"),
    (r"(\d+) ms", "12.9 ms", "only a part of a number"),
    (r"(\d+) ms", ".5 ms", "only a part of a number"),
    (r"(\d+) ms", "gain -5 ms", "only a part of a number"),
    (r"([\d.]+) ms", "1.2e+06 ms", "only a part of a number"),
    (r".*(\d+) ms", "81 ms", "only a part of a number"),
    (r"(\d+)|none", "none", "not a plain number"),
    (r"tps = (\S+)", "tps = 1,234", "not a plain number"),
    (r"tps = \d+", "tps = 5", "in parentheses"),
    (r"tps = (\S+)", "tps = 0", "above 0"),
    (r"tps = (\S+)", "tps = nan", "above 0"),
])
def test_a_metric_is_never_guessed(pattern, output, said):
    done = hitmap("compare", "--metric", pattern, f"echo {output}", "true")
    assert (done.returncode, done.stdout) == (2, "")
    assert said in done.stderr and f"\n  {output}\n" in done.stderr


@pytest.mark.parametrize("trouble, said", [("exit 3", "exited with status 3"), ("kill -9 $$", "died of signal 9")])
def test_a_failure_shows_its_output_and_keeps_the_finished_runs(trouble, said):
    b = rf"if [ $HITMAP_RUN = 4 ]; then printf 'disk \033[31mfull\n' >&2; {trouble}; fi; {prints(200)}"
    result, errors = compare(*METRIC, prints(100), b, status=2)
    assert f"in run 4, command B {said}" in errors and r"disk \x1b[31mfull" in errors
    assert (result["verdict"], result["complete"], result["pairs"]) == ("unclear", False, 3)
    assert "Finished runs of B: 200 200 200\n" in hitmap("compare", *METRIC, prints(100), b).stdout


def test_a_hang_is_ended_with_all_that_it_started():
    done = hitmap("compare", "--timeout", 1, f"trap '' TERM; {HANG}", "true")
    assert done.returncode == 2 and "--timeout of 1 s" in done.stderr and "\n  waiting\n" in done.stderr
    await_end_of_sleeper()


def test_an_interruption_tears_down_and_keeps_the_finished_runs(spawn):
    process = spawn(HITMAP, "compare", "--format", "json", "-o", "result.json", "--teardown", "echo $HITMAP_RUN > last",
                    "true", f"if [ $HITMAP_RUN = 3 ]; then {HANG}; fi", stderr=subprocess.DEVNULL)
    wait_for(Path("pid").exists)
    process.terminate()
    assert process.wait(30) == 128 + signal.SIGTERM
    assert json.loads(Path("result.json").read_text())["pairs"] == 2 and lines_of("last") == ["3"]
    await_end_of_sleeper()


def test_a_run_that_was_suspended_is_made_again(spawn):
    a = "echo $HITMAP_RUN >> log; until [ -e go ]; do sleep 0.01; done"
    process = spawn(HITMAP, "compare", "--runs", 2, "--warmup", 0, a, "true", stdout=subprocess.DEVNULL,
                    process_group=0)
    wait_for(Path("log").exists)
    process.send_signal(signal.SIGTSTP)
    wait_for(lambda: Path(f"/proc/{process.pid}/stat").read_text().split()[2] == "T")
    Path("go").touch()
    process.send_signal(signal.SIGCONT)
    assert process.wait(30) == 0 and lines_of("log") == ["1", "1", "2"]


def test_a_comparison_without_runs_keeps_the_earlier_result():
    Path("result").write_text("earlier")
    assert hitmap("compare", "-o", "result", "false", "true").returncode == 2
    assert Path("result").read_text() == "earlier"


def test_a_long_comparison_shows_progress():
    assert "hitmap: run 2 of 6, about " in compare("--runs", 2, "[ $HITMAP_RUN != 0 ] || sleep 3", "true")[1]


@pytest.mark.parametrize("arguments, said", [
    (["--runs", 1], "--runs takes a whole number from 2"),
    (["--margin", "1,5"], "--margin takes a number"),
    (["--timeout", 0], "--timeout takes a number"),
    (["--metric", "("], "--metric: "),
    (["--fail-on", "slower"], "--fail-on takes worse"),
    (["--sweep", "n"], "--sweep takes NAME=VALUE"),
    (["--sweep", "n=1,,2"], "--sweep takes NAME=VALUE"),
    (["--sweep", "n=1", "--sweep", "m=2"], "only once"),
    (["--sweep", "n=a;b"], 'write "$n" in place of {n}'),
    (["--format", "xml"], "--format takes"),
    (["-o", "missing/result"], "missing/result"),
    (["true"], "two commands, each in quotes, not 3"),
])
def test_bad_usage_runs_nothing(arguments, said):
    assert_refused(hitmap("compare", *arguments, "touch ran {n}", "touch ran"), said)
    assert not Path("ran").exists()
