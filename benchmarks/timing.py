"""What the benchmarks share: medians of repeats, and one way to print a comparison."""

import statistics
import time


def median_seconds(job, repeats=3):
    """Return the median wall time of `job(repeat)`."""
    times = []
    for repeat in range(repeats):
        began = time.perf_counter()
        job(repeat)
        times.append(time.perf_counter() - began)
    return statistics.median(times)


def duration(seconds):
    for unit, size in ("s", 1), ("ms", 1e-3), ("us", 1e-6):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def heading(title):
    print(f"\n{title:58}{'ours':>10}{'peer':>10}{'ratio':>8}", flush=True)


def compare(work, ours, peer, at_least=None):
    """Print two times and how many times as fast ours is, and return that ratio."""
    ratio = float(peer / ours)
    verdict = "" if at_least is None else f"  bar {at_least:.2g}x{' MISSED' * (ratio < at_least)}"
    print(f"  {work:56}{duration(ours):>10}{duration(peer):>10}{ratio:7.2f}x{verdict}", flush=True)
    return ratio
