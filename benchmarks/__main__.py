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
    if not set(chosen).isdisjoint(BENCHMARKS):
        print("| Work | Time | Yardstick | Its time | Ratio | Target |\n|---|---|---|---|---|---|")
    for name in sorted(chosen, key=lambda name: name in REPORTS):
        with tempfile.TemporaryDirectory() as os.environ["EAAN_HOME"]:
            if name in REPORTS:
                print(f"\n{name.capitalize()}:", flush=True)
                subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
            else:
                for row in BENCHMARKS[name]():
                    print(row, flush=True)
