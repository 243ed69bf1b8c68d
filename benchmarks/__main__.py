"""`python -m benchmarks [NAME ...]`: each speed as a ratio to a yardstick measured in the same run."""

import os
import subprocess
import sys
import tempfile

from benchmarks import browser, encoding, model, search

BENCHMARKS = {
    "vectors": encoding.vectors,
    "explain": encoding.explaining,
    "commands": encoding.commands,
    "extract": model.extracting,
    "epoch": model.epoch,
    "scale": model.scaling,
    "search": search.searching,
    "start": browser.starting,
    "pages": browser.switching,
    "map": browser.large_map,
    "visitors": browser.ten_visitors,
}
# These print figures that are no ratios. Each has a process of its own, since it measures memory.
REPORTS = ("reading", "memory")

if __name__ == "__main__":
    known = [*BENCHMARKS, *REPORTS]
    if unknown := set(chosen := sys.argv[1:] or known) - set(known):
        sys.exit(f"There is no benchmark named {min(unknown)}. Choose from {', '.join(known)}.")
    for name in filter(chosen.__contains__, REPORTS):  # first, since a process inherits its parent's peak memory
        print(f"{name.capitalize()}:", flush=True)
        with tempfile.TemporaryDirectory() as os.environ["EAAN_HOME"]:
            subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
    ratios = [BENCHMARKS[name] for name in chosen if name in BENCHMARKS]
    if ratios:
        print("| Work | Time | Yardstick | Its time | Ratio | Target |\n|---|---|---|---|---|---|")
    for benchmark in ratios:
        with tempfile.TemporaryDirectory() as os.environ["EAAN_HOME"]:
            for row in benchmark():
                print(row, flush=True)
