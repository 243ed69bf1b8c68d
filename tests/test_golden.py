"""Stored work is keyed on version numbers. Here each computation must give what it gave under its number.

Where one is changed on purpose, raise its number in `eaan/experiments/versions.py`, put the line that the failure
prints in `golden.json`, and run `make assets`.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from test_baselines import synthetic

from eaan.baselines import BASELINES, SURVEY_BASELINES
from eaan.baselines.base import Baseline
from eaan.data.corruptions import PHOTO, TEXT, Corruption
from eaan.encoders.stacks import photo_stack, text_stack
from eaan.experiments import survey
from eaan.experiments.evaluation_set import Details, prepare_set
from eaan.experiments.genes import breed
from eaan.experiments.grounding import pointing
from eaan.experiments.labelling import probed_splits
from eaan.experiments.measures import retrieval, vector_measures
from eaan.experiments.methods import Method, of_run
from eaan.experiments.versions import VERSIONS
from eaan.model.variants import variant_settings
from eaan.training import calibration
from eaan.training.loop import train
from eaan.workspace.runs import find_run, open_run, read_history
from eaan.workspace.search_space import PAPER_GENES, Choice

GOLDEN = json.loads((Path(__file__).parent / "golden.json").read_bytes())


def check(name, found, **tolerance):
    """Tolerances allow for processors with and without bfloat16. A figure that the record lacks is new, and passes."""
    key, found = f"{name} {VERSIONS[name]}", {part: round(float(value), 3) for part, value in found.items()}
    line = f"{json.dumps(key)}: {json.dumps(found)}"
    assert key in GOLDEN, line
    assert {part: found.get(part) for part in GOLDEN[key]} == pytest.approx(GOLDEN[key], **tolerance), line


def sketch(name, array, count=3):
    """Random projections of the array at unit length: each is about 1 in size, and moves as far as the array does."""
    values = np.ravel(array) / np.linalg.norm(array)
    return {f"{name} {n}": np.random.default_rng(n).normal(size=len(values)) @ values for n in range(count)}


def test_features(small):
    photo, found = small.photos[0], {}
    caption = photo.captions[0]
    for name in ("vta-wgan", "default"):
        method = of_run(find_run(name))
        found |= sketch(f"{name}, photo", method.embed(photo_stack(method.encoders, [photo]), None))
        found |= sketch(f"{name}, text", method.embed(None, text_stack(method.encoders, [caption])))
    method = of_run(find_run("vta-wgan"))
    for name in PHOTO:
        damaged = photo_stack(method.encoders, [photo], corruptions=[Corruption.at(name, 3)])
        found |= sketch(name, method.embed(damaged, None), 2)
    for name in TEXT:
        found |= sketch(name, list(Corruption.at(name, 3).caption(caption).encode()), 2)
    check("features", found, abs=0.15)


def test_training(small, small_run, tmp_path):
    settings = variant_settings("as-published", steps=2, batch=8, dim=16, hidden=(16,))
    runs = {"repaired": small_run, "published": train([small], tmp_path, settings)}
    last = {name: read_history(run.folder)[-1] for name, run in runs.items()}
    found = {f"{name}, {loss}": value for name in runs for loss, value in last[name].items() if "match" not in loss}
    check("training", found, rel=0.02, abs=0.03)


def test_scoring(small):
    test_set, random = prepare_set(small, set()), np.random.default_rng(0)
    vectors = [
        random.normal(size=(len(split), 8)) + [[photo.labels[0] == "building"] for photo in split]
        for split in probed_splits(test_set)
    ]
    vectors = [rows.astype(np.float32) for rows in vectors]
    maps = [random.random((2, 196)) for _ in test_set.test]
    method = Method(find_run("vta-wgan").config.encoders, None, regions=lambda *_: maps)
    found = vector_measures(test_set, vectors, Details()) | pointing(method, test_set, Details())
    found |= retrieval(method, test_set, vectors[2], vectors[2] + random.normal(size=(24, 8)), details=Details())
    check("scoring", {name: values[0] for name, values in found.items()}, abs=0.2)


@pytest.mark.parametrize("name", [*BASELINES, *SURVEY_BASELINES])
def test_baselines(name, small, quick, monkeypatch):
    baseline = (BASELINES | SURVEY_BASELINES)[name]
    point = {setting: ladder.start for setting, ladder in baseline.ladders.items()} | {"steps": 5}
    if isinstance(baseline, Baseline):
        monkeypatch.setattr("eaan.device.has_bfloat16", lambda device: False)  # rounding changes an RBM's samples
        pairs, _ = synthetic(200)
        joint = baseline.fit(pairs, 8, point, 0)(pairs.photo[:20], pairs.text[:20]).joint
    else:
        method = survey.fit_at(name, quick, point, [small], 0).method
        joint = method.embed(*prepare_set(small, set()).features(method.encoders, small.photos[:5]))
    ladders = {f"{setting} ladder": sum(ladder.values) + ladder.start for setting, ladder in baseline.ladders.items()}
    check(name, sketch("cosines", joint @ joint.T) | ladders, abs=0.08)


def test_evolution():
    genes = PAPER_GENES | {"asymmetric": Choice(choices=[False, True])}
    first = breed(genes, 8, 0, 0, [])
    scored = [SimpleNamespace(id=n, genes=child.genes, fitness=n) for n, child in enumerate(first)]
    children = [[float(value) for value in child.genes.values()] for child in breed(genes, 40, 0, 1, scored)]
    check("evolution", sketch("children", children), abs=0.002)


def test_calibration(small, tmp_path, monkeypatch):
    monkeypatch.setattr(calibration, "FEWEST_PHOTOS", 20)
    monkeypatch.setattr(calibration, "FEWEST_PHRASES", 20)
    run = open_run(shutil.copytree(find_run("vta-wgan").folder, tmp_path / "run"))
    photos = tuple(replace(photo, split="val") if photo.split == "test" else photo for photo in small.photos)
    calibration.calibrate(run, [replace(small, photos=photos, earlier_splits=())])
    stored = pd.json_normalize(run.calibration.model_dump()).iloc[0]
    found = {name: value for name, value in stored.items() if isinstance(value, float)}
    check("calibration", found | {"words": len(run.vocabulary)}, rel=0.08)
