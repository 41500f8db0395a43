"""How often the default settings solve five Gymnasium tasks, and at what cost.

Run as `python benchmarks/gymnasium_tasks.py [ID...]`; LunarLander-v3 needs `gymnasium[box2d]`.
A run counts if its champion reaches the target as the mean of 100 unseen episodes, played here
through plain `gym.make`. With `--record FILE`, runs already in that file are not done again.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import gymnasium as gym

import neurula

TARGETS = {
    "CartPole-v1": 475,
    "MountainCarContinuous-v0": 90,
    "Acrobot-v1": -100,
    "Pendulum-v1": -250,
    "LunarLander-v3": 200,
}
ENCODINGS = ("soce", "direct")
FIRST_SEED, EPISODES = 1000, 100
FIRST_EPISODE = 2**31  # Above every seed that a run uses.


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
    began, began_cpu = time.perf_counter(), time.process_time()
    result = neurula.evolve(name, encoding=encoding, seed=seed, target=TARGETS[name], workers=workers)
    return {
        "seconds": time.perf_counter() - began,
        "own_cpu_seconds": time.process_time() - began_cpu,
        "steps": result.steps,
        "return": mean_return(name, result.policy),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ids", nargs="*", default=list(TARGETS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--record", type=Path)
    options = parser.parse_args()
    record = options.record
    done = json.loads(record.read_text()) if record and record.exists() else {}

    print(f"{'task':26}{'encoding':10}{'solved':>7}{'median steps':>14}{'longest run':>13}  returns")
    for name in options.ids:
        for encoding in ENCODINGS:
            runs = []
            for seed in range(FIRST_SEED, FIRST_SEED + options.seeds):
                key = f"{name} {encoding} {seed}"
                if key not in done:
                    done[key] = run(name, encoding, seed, options.workers)
                    if record:
                        record.write_text(json.dumps(done, indent=1))
                runs.append(done[key])
            solved = f"{sum(one['return'] >= TARGETS[name] for one in runs)}/{len(runs)}"
            steps = statistics.median(one["steps"] for one in runs)
            seconds = max(one["seconds"] for one in runs)
            returns = " ".join(f"{one['return']:.0f}" for one in runs)
            row = f"{name:26}{encoding:10}{solved:>7}{steps:>14,.0f}{seconds:>11.0f} s  {returns}"
            print(row, flush=True)


if __name__ == "__main__":
    main()
