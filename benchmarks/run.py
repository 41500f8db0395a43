"""Time every feature beside its peer, one part after another, and print the ratios.

Run as `python benchmarks/run.py` on an idle machine, after `pip install evosax jax optax`.
"""

import subprocess
import sys
from pathlib import Path

PARTS = [
    ["evolution.py"],
    ["deap_scripts.py"],
    ["environments.py"],
    ["python_workers.py"],
    ["commands.py"],
    ["developmental.py", "speed"],
]

if __name__ == "__main__":
    for script, *arguments in PARTS:
        print(f"\n== {script}", flush=True)
        subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments], check=True)
