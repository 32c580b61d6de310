"""Paired runs: on a noisy machine only neighbouring runs can be compared."""

import random
import statistics
from typing import Callable


def median_slowdown(label: str, pairs: int, plain: Callable[[], float], profiled: Callable[[], float]) -> float:
    """Takes two measures of time. Prints and returns the median of profiled over plain, less one."""
    slowdowns = []
    for _ in range(pairs):
        times = {run: run() for run in random.sample([plain, profiled], 2)}
        slowdowns.append(times[profiled] / times[plain] - 1)
    median = statistics.median(slowdowns)
    low, _, high = statistics.quantiles(slowdowns, n=4) if pairs > 1 else [median] * 3
    print(f"  {label:42} {median:+6.1%}   quartiles {low:+.1%} to {high:+.1%}, {pairs} pairs", flush=True)
    return median
