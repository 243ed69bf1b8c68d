"""What fine-tuning the default gains and forgets: `python -m benchmarks.adapting UCM EVERYDAY --out FOLDER`.

Every figure is on test photos, against the default.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import eaan
from benchmarks import adapted_outlines
from eaan.data.dataset import Dataset, Photo
from eaan.data.reading import read_dataset
from eaan.experiments.two_runs import compare_runs
from eaan.figures.run_verdict import difference
from eaan.workspace.runs import Run, find_run

MEASURES = ("mean recall", "class-name accuracy", "published text to photo R@1", "pointing")


def report(title: str, run: Run, photos: list[Photo]) -> None:
    found = compare_runs(run, find_run("default"), photos)
    changes = {name: found.measures[name] for name in MEASURES if name in found.measures}
    figures = [
        f"{name} {one.reference_value:.1f} to {one.value:.1f} ({difference(one)})" for name, one in changes.items()
    ]
    print(f"{title}: {found.verdict}; {'; '.join(figures)}", flush=True)


def first(data: Dataset, **counts: int) -> Dataset:
    """So many of each named split's photos, and no others."""
    ordered = sorted(data.photos, key=lambda photo: photo.digest)
    kept = [[photo for photo in ordered if photo.split == split][:count] for split, count in counts.items()]
    return replace(data, photos=tuple(photo for some in kept for photo in some))


def main(ucm: Path, everyday: Path, out: Annotated[Path, typer.Option()]) -> None:
    data, usual = read_dataset(ucm), read_dataset(everyday)
    test, usual_test = data.split("test"), usual.split("test")
    whole = eaan.train(data, out / "whole", start="default")
    report("All photos", whole, test)
    report(f"The same run on {usual.name}", whole, usual_test)
    adapted_outlines.report("Objects", whole, adapted_outlines.ucm_objects(test))
    adapted_outlines.report("Land cover", whole, adapted_outlines.ucm_mosaics(test))
    adapted_outlines.report_found(whole, test)

    few = first(data, train=200, val=25)
    report("200 photos", eaan.train(few, out / "200", start="default"), test)
    folders = replace(few, photos=tuple(replace(photo, captions=()) for photo in few.photos))
    report("200 photos without captions", eaan.train(folders, out / "classes", start="default"), test)
    unseen = replace(usual, photos=tuple(replace(photo, split="train") for photo in first(usual, val=60).photos))
    report(f"60 photos of {usual.name}", eaan.train(unseen, out / "everyday", start="default"), usual_test)


if __name__ == "__main__":
    typer.run(main)
