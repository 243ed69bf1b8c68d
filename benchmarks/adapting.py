"""What fine-tuning the default gains and forgets: `python -m benchmarks.adapting SPECIALIST EVERYDAY --out FOLDER`.

The specialist set needs captions and one label a photo. Every figure is on test photos, against the default.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

import eaan
from eaan.data.dataset import Dataset, Photo
from eaan.data.photos import load_photo
from eaan.data.reading import read_dataset
from eaan.experiments.two_runs import compare_runs
from eaan.figures.run_verdict import difference
from eaan.inference import Model
from eaan.workspace.runs import Run, find_run

MEASURES = ("mean recall", "class-name accuracy", "published text to photo R@1", "pointing")
MOSAICS, SIDE = 30, 224


def report(title: str, run: Run, photos: list[Photo]) -> None:
    found = compare_runs(run, find_run("default"), photos)
    changes = {name: found.measures[name] for name in MEASURES if name in found.measures}
    figures = [
        f"{name} {one.reference_value:.1f} to {one.value:.1f} ({difference(one)})" for name, one in changes.items()
    ]
    print(f"{title}: {found.verdict}; {'; '.join(figures)}", flush=True)


def mosaic_iou(run: Run, photos: list[Photo]) -> np.ndarray:
    """The middles of two photos side by side: the outline of the first one's class should be its half."""
    model, random = Model(run), np.random.default_rng(0)
    overlaps: list[float] = []
    while len(overlaps) < MOSAICS:
        pair = [photos[row] for row in random.choice(len(photos), 2)]
        if pair[0].labels != pair[1].labels:
            mosaic = Image.new("RGB", (SIDE, SIDE))
            for place, photo in enumerate(pair):
                middle = load_photo(photo.path).resize((SIDE, SIDE)).crop((SIDE // 4, 0, 3 * SIDE // 4, SIDE))
                mosaic.paste(middle, (place * SIDE // 2, 0))
            (mask,) = model.segment(mosaic, pair[0].labels[0])
            half = np.tile(np.arange(SIDE) < SIDE // 2, (SIDE, 1))
            overlaps.append(100 * (mask & half).sum() / (mask | half).sum())
    return np.array(overlaps)


def first(data: Dataset, **counts: int) -> Dataset:
    """So many of each named split's photos, and no others."""
    ordered = sorted(data.photos, key=lambda photo: photo.digest)
    kept = [[photo for photo in ordered if photo.split == split][:count] for split, count in counts.items()]
    return replace(data, photos=tuple(photo for some in kept for photo in some))


def main(specialist: Path, everyday: Path, out: Annotated[Path, typer.Option()]) -> None:
    data, usual = read_dataset(specialist), read_dataset(everyday)
    test, usual_test = data.split("test"), usual.split("test")
    whole = eaan.train(data, out / "whole", start="default")
    report("All photos", whole, test)
    report(f"The same run on {usual.name}", whole, usual_test)
    before, after = (mosaic_iou(run, test) for run in (find_run("default"), whole))
    error = np.std(after - before, ddof=1) / MOSAICS**0.5
    print(f"IoU on {MOSAICS} mosaics: {before.mean():.1f} to {after.mean():.1f} (± {2 * error:.1f})", flush=True)

    few = first(data, train=200, val=25)
    report("200 photos", eaan.train(few, out / "200", start="default"), test)
    folders = replace(few, photos=tuple(replace(photo, captions=()) for photo in few.photos))
    report("200 photos without captions", eaan.train(folders, out / "classes", start="default"), test)
    unseen = replace(usual, photos=tuple(replace(photo, split="train") for photo in first(usual, val=60).photos))
    report(f"60 photos of {usual.name}", eaan.train(unseen, out / "everyday", start="default"), usual_test)


if __name__ == "__main__":
    typer.run(main)
