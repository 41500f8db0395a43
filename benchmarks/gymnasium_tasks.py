"""How often the default settings solve five Gymnasium tasks, and at what cost.

Run as `python benchmarks/gymnasium_tasks.py [ID...]`; LunarLander-v3 needs `gymnasium[box2d]`.
A run counts if it ends in time, and its champion reaches the target as the mean of 100 unseen
episodes, played here through plain `gym.make`. With `--workers 1`, times are CPU seconds.
With `--record FILE`, runs already in that file are not done again.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import gymnasium as gym

import neurula

BARS = {  # The return to reach, and the seconds that a run may take.
    "CartPole-v1": (475, 120),
    "MountainCarContinuous-v0": (90, 120),
    "Acrobot-v1": (-100, 120),
    "Pendulum-v1": (-250, 120),
    "LunarLander-v3": (200, 600),
}
EPISODES = 100
FIRST_EPISODE = 2**31  # Above every seed that a run uses.
ROW = "{:26}{:10}{:>7}{:>14}{:>13}  {}"


def mean_return(name, policy):
    total = 0.0
    with gym.make(name) as env:
        for episode in range(EPISODES):
            observation, _ = env.reset(seed=FIRST_EPISODE + episode)
            policy.reset()
            ended = False
            while not ended:
                observation, reward, terminated, truncated, _ = env.step(policy(observation))
                total, ended = total + float(reward), terminated or truncated
    return total / EPISODES


def run(name, encoding, seed, workers):
    clock = time.process_time if workers == 1 else time.perf_counter
    began, target = clock(), BARS[name][0]
    result = neurula.evolve(name, encoding=encoding, seed=seed, target=target, workers=workers)
    seconds = clock() - began
    return {"seconds": seconds, "steps": result.steps, "return": mean_return(name, result.policy)}


def summary(name, encoding, runs):
    target, seconds = BARS[name]
    passes = sum(one["return"] >= target and one["seconds"] <= seconds for one in runs)
    steps = statistics.median(one["steps"] for one in runs)
    longest = max(one["seconds"] for one in runs)
    returns = " ".join(f"{one['return']:.0f}" for one in runs)
    cells = f"{passes}/{len(runs)}", f"{steps:,.0f}", f"{longest:.0f} s", returns
    return ROW.format(name, encoding, *cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", default=list(BARS), help=", ".join(BARS))
    parser.add_argument("--encodings", nargs="+", default=["soce", "direct"])
    parser.add_argument("--seed", type=int, default=1000, help="The first seed.")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--record", type=Path)
    options = parser.parse_args()
    for name in set(options.ids) - BARS.keys():
        parser.error(f"{name} has no bar. Choose from {', '.join(BARS)}.")
    record = options.record
    done = json.loads(record.read_text()) if record and record.exists() else {}

    print(ROW.format("task", "encoding", "solved", "median steps", "longest run", "returns"))
    for name in options.ids:
        for encoding in options.encodings:
            runs = []
            for seed in range(options.seed, options.seed + options.runs):
                key = f"{name} {encoding} {seed}"
                if key not in done:
                    done[key] = run(name, encoding, seed, options.workers)
                    if record:
                        record.write_text(json.dumps(done, indent=1))
                runs.append(done[key])
            print(summary(name, encoding, runs), flush=True)


if __name__ == "__main__":
    main()
