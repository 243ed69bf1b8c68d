"""`python -m benchmarks.gallery [N ...] [--photos FOLDER] [--run NAME]`: a gallery of N photo files, end to end.

The files are copies of real photos, each with its own crop and brightness, so that none is encoded from memory.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import ImageEnhance

from eaan.data.photos import is_photo, load_photo
from eaan.home import ASSETS, cache_dir

_EAAN = [sys.executable, "-m", "eaan"]


def write_library(folder: Path, count: int, originals: list[Path]) -> None:
    random = np.random.default_rng(0)
    for first, original in enumerate(originals[:count]):
        photo = load_photo(original)
        for number in range(first, count, len(originals)):
            corners = random.uniform([0, 0, 0.75, 0.75], [0.25, 0.25, 1, 1]) * (photo.size * 2)
            copy = ImageEnhance.Brightness(photo.crop(tuple(corners.astype(int)))).enhance(random.uniform(0.8, 1.2))
            (file := folder / f"{number // 1000:03}" / f"photo-{number}.jpg").parent.mkdir(parents=True, exist_ok=True)
            copy.save(file, quality=90)


def measured(*arguments: str, searchable_in: Path | None = None) -> tuple[float, float, float, float]:
    """A command's seconds, CPU seconds, peak bytes with its helpers, and the seconds until it had stored vectors."""
    started, before, peak, searchable = time.monotonic(), os.times(), 0, 0.0
    process = psutil.Popen([*_EAAN, *arguments], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
        if not searchable and searchable_in and any(searchable_in.glob("*.safetensors")):
            searchable = time.monotonic() - started
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"eaan {arguments[0]} failed.")
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return time.monotonic() - started, cpu, peak, searchable


def _size(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def report(count: int, originals: list[Path], run: str, scratch: Path) -> str:
    library, gallery = scratch / "library", Path(os.environ["EAAN_HOME"], "galleries", f"library-{count}")
    write_library(library, count + 1, originals)
    added = library / f"{count // 1000:03}" / f"photo-{count}.jpg"
    kept_back = added.rename(scratch / added.name)
    embed = ("embed", str(library), "--name", gallery.name, "--run", run)
    measured("explain", str(kept_back), "a photo", "--run", run, "--json")  # downloads and conversions happen once
    cached = _size(cache_dir())
    seconds, cpu, peak, searchable = measured(*embed, searchable_in=gallery)
    disk = _size(gallery) + _size(cache_dir()) - cached
    search = measured("search", "a dog", "--gallery", gallery.name, "--run", run)[0]
    kept_back.rename(added)
    return (
        f"| {count:,} | {seconds:,.0f} s | {cpu / count:.3f} s | {searchable:,.0f} s | {peak / 1e9:.2f} GB "
        f"| {disk / count / 1000:.1f} kB | {search:.1f} s | {measured(*embed)[0]:.1f} s |"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=[2000], metavar="N")
    parser.add_argument("--photos", type=Path, default=ASSETS / "gallery" / "images")
    parser.add_argument("--run", default="default")
    options = parser.parse_args()
    files = sorted(file for file in options.photos.rglob("*") if is_photo(file.name))
    print("| Photos | Time | CPU a photo | Searchable after | Peak memory | Disk a photo | A search | Adding one |")
    print("|---" * 8 + "|", flush=True)
    for size in options.counts:
        with tempfile.TemporaryDirectory() as temporary:
            os.environ["EAAN_HOME"] = str(Path(temporary, "home"))
            print(report(size, files, options.run, Path(temporary)), flush=True)
