"""What `eaan data check` costs, and how well near copies are told from other photos.

python -m benchmarks.reading [DATASET ...]
"""

import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from eaan.data.identity.copies import same_in_detail
from eaan.data.identity.looks import look_of, near_pairs
from eaan.data.photos import load_photo
from eaan.data.reading import read_dataset
from eaan.home import ASSETS

ROWS = 50_000
CAPTION = "A brown dog runs along a sandy beach, chasing a red ball while two children watch it from the dunes nearby"
COPIES: dict[str, tuple[Callable[[Image.Image], Image.Image], int]] = {  # a change, and a JPEG quality
    "JPEG quality 20": (Image.Image.copy, 20),
    "224 x 224": (lambda image: image.resize((224, 224)), 75),
    "64 x 64": (lambda image: image.resize((64, 64)), 75),
    "Mirrored": (ImageOps.mirror, 75),
}


def cost() -> None:
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "set")).mkdir()
        random = np.random.default_rng(0)
        for row in range(ROWS):
            Image.fromarray(random.integers(0, 256, (24, 32, 3), np.uint8)).save(folder / f"{row}.jpg")
        rows = (f'{row}.jpg,"{CAPTION} ({row})",dog; beach\n' for row in range(ROWS))
        (folder / "metadata.csv").write_text("file_name,caption,labels\n" + "".join(rows))
        for read in ("first", "second"):
            command = [sys.executable, "-m", "eaan", "data", "check", str(folder)]
            environment = os.environ | {"EAAN_HOME": f"{name}/home"}
            process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("The check failed.")
            megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
            print(f"{ROWS:,} rows, {read} read: {usage.ru_utime + usage.ru_stime:.0f} CPU seconds, {megabytes:.0f} MB")


def copies(others: list[str]) -> None:
    gallery = read_dataset(ASSETS / "gallery").photos
    paths = {photo.content: photo.path for path in others for photo in read_dataset(path).photos}
    looks = [photo.look for photo in gallery if photo.look]
    looks += filter(None, map(look_of, map(load_photo, paths.values())))  # reading drops those that several share
    pairs = {tuple(sorted(pair)) for pair in near_pairs(looks, looks) if pair[0] != pair[1]}
    print(f"{len(pairs)} near pairs among {len(looks):,} photos with different content")
    images = [load_photo(photo.path) for photo in gallery if photo.look]
    for title, (change, quality) in COPIES.items():
        copied = []
        for image in images:
            file = io.BytesIO()
            change(image).save(file, "JPEG", quality=quality)
            copied.append(load_photo(file.getvalue()))
        kept = {index: look for index, look in enumerate(map(look_of, copied)) if look}
        positions = list(kept)
        found = [index for copy, index in near_pairs(list(kept.values()), looks) if positions[copy] == index]
        restore = ImageOps.mirror if title == "Mirrored" else Image.Image.copy
        confirmed = sum(same_in_detail(images[index], restore(copied[index])) for index in found)
        print(f"{title}: {len(found)} of {len(gallery)} copies found, and {confirmed} confirmed")


if __name__ == "__main__":
    cost()
    copies(sys.argv[1:])
