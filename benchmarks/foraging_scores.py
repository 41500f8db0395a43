"""Held-out scores of the default settings on the foraging tasks, beside the paper's preset.

Run as `python benchmarks/foraging_scores.py`. The defaults were tuned on seeds below 1000.
Runs that `--out` holds are used again.
"""

import argparse
import statistics

import neurula

PAPER = {"preset": "boshy-ruppin"}
DIRECT = {"encoding.name": "direct"}
CONDITIONS = {
    "soce": {"tasks": "Foraging"},
    "direct": {"tasks": "Foraging", **DIRECT},
    "two zones": {"tasks": "ForagingTwoZone"},
    "wait to eat": {"tasks": "ForagingWaitToEat"},
    "preset, soce": {"tasks": "Foraging", **PAPER},
    "preset, direct": {"tasks": "Foraging", **DIRECT, **PAPER},
    "preset, two zones": {"tasks": "ForagingTwoZone", **PAPER},
    "preset, wait to eat": {"tasks": "ForagingWaitToEat", **PAPER},
    "soce from 50": {"tasks": "Foraging", "encoding.neurons": 50},
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", nargs="*", default=list(CONDITIONS), help="; ".join(CONDITIONS))
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--out", default="runs/foraging-scores")
    parser.add_argument("--workers", type=int)
    options = vars(parser.parse_args())
    for label in options.pop("labels"):
        conditions = {label: CONDITIONS[label]}
        table = neurula.study(conditions=conditions, seed=1000, reuse=True, **options).table
        scores, neurons = ([row[key] for row in table] for key in ("score", "neurons"))
        print(
            f"{label:20} median {statistics.median(scores):.3f} "
            f"({min(scores):.3f} to {max(scores):.3f}), "
            f"{statistics.median(neurons):g} neurons ({min(neurons)} to {max(neurons)})",
            flush=True,
        )
