"""Bring `assets/` and `docs/results.md` up to date: `python -m scripts.assets DATA [STAGE ...] [--workers N]`.

DATA holds the folders flickr8k, coco, coco-tagged and mirflickr, and near-misses.jsonl. Only what is out of date is
made again: a table's rows carry their own recipes, and `assets/made.json` has a digest of what everything else was
made from. Work is kept in the workspace, under `assets-work`, and every stage resumes.
"""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from eaan.baselines import BASELINES
from eaan.data.dataset import Dataset
from eaan.data.reading import read_dataset
from eaan.experiments.runner import RunSpec
from eaan.experiments.tables import SETUP
from eaan.experiments.versions import VERSIONS
from eaan.files import Stored, digest, file_digest
from eaan.home import ASSETS, workspace
from eaan.model.variants import variant_settings
from eaan.training.calibration import calibrate
from eaan.training.selection import choose_photos, record_photos
from eaan.workspace import registry, studies
from eaan.workspace.outcomes import OUTCOMES
from eaan.workspace.results import RESULTS, SCORED_GALLERY, Results
from eaan.workspace.runs import CONFIG, PHOTOS, WEIGHTS, PhotoRecord, RunConfig, find_run, open_run
from scripts import gallery_assets, results_doc, scored_gallery

MADE = ASSETS / "made.json"
WORK = workspace() / "assets-work"
STEPS = 300
RELEASED = "vta-wgan"  # users' galleries name its weights, so they are never replaced
KEPT = (RELEASED, "sm", "vta", "vta-gan")  # nor are the others', while their recipes stay as released
PUBLISHED = "as-published"  # the ablations train it, and its first seed is shipped
COCO_PARTS = "table4 published corrupted repairs baselines controls sweeps tuning damage doubt survey".split()
MIRFLICKR_PARTS = "social baselines controls social-parts published social-corrupted published-corrupted".split()
PAPER_BASELINES = [name for name in BASELINES if name != "linear-cca"]
RESNET = "timm:resnet50.a1_in1k"
DEFAULT = {"steps": 120, "max_photos": 2400, "max_captions": 2}
STUDIES = {
    "recorded": "--genes=wide --fitness=map --population=8 --generations=6 --steps=100",
    "recorded-paper": "--genes=paper --fitness=noisy-map --population=6 --generations=3 --steps=60",
    "recorded-social": "--genes=social --fitness=few-label-map --population=8 --generations=4",
}
DISCLOSURES = {
    "recorded": "Two other designs of this search were tried on the same photos first, and did not climb.",
    "recorded-social": "The unchanged settings were set by hand on this dataset's validation photos and on COCO's.",
}
# The ends of the names of measures that no claim rests on.
UNPAIRED = ("-P", "-R", "R@5", "R@10", "re-ranked", "head alone", "wrong phrase", "threshold")
SOCIAL_TERMS = "Trained on MIRFLICKR, which is for research."
TERMS = "Trained on Flickr8k, which is for non-commercial research and education."


class Made(Stored):
    digests: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)


def eaan(*arguments: str | Path) -> None:
    """One thread a run, so that its sums, and so its weights, do not depend on the number of cores."""
    WORK.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", "eaan", *map(str, arguments)]
    subprocess.run(command, cwd=WORK, env=os.environ | {"OMP_NUM_THREADS": "1"}, check=True)


def copy(source: Path, target: Path, *patterns: str) -> None:
    for file in (file for pattern in patterns for file in source.glob(pattern)):
        (target / file.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, target / file.relative_to(source))


def ship(source: Path, kind: registry.Kind, name: str, *patterns: str) -> None:
    shutil.rmtree(ASSETS / kind / name, ignore_errors=True)
    copy(source, ASSETS / kind / name, *patterns)
    registry.shipped_in.cache_clear()
    registry.forget(kind, source)  # the app would list it twice


def without_splits(run: Path) -> None:
    """The lists of files take half a megabyte, and `vta-wgan` has the same ones. What a run was trained on stays."""
    PhotoRecord.read(run / PHOTOS).model_copy(update={"splits": {}}).write(run / PHOTOS)


def with_fewer_draws(file: Path) -> None:
    """Resamples take most of the room. A score without them keeps its own interval, but its differences have none."""
    results = Results.read(file)
    for row in results.rows:
        for measure, score in (pair for scores in row.scores.values() for pair in scores.items()):
            if measure.endswith(UNPAIRED) or (results.kind == "noisy data" and measure != "mAP"):
                score.draws = []
    results.write(file)


def _options(changes: dict[str, int]) -> list[str]:
    return [f"--set={name}={value}" for name, value in changes.items()]


def _each(option: str, values: Sequence[str]) -> list[str]:
    return [f"--{option}={value}" for value in values]


def _ablated_run(variant: str) -> Path:
    spec = RunSpec(variant=variant, settings=variant_settings(variant, steps=STEPS))
    return WORK / "ablations" / "runs" / spec.run_name


class Stages:
    def __init__(self, folder: Path, workers: int = 2) -> None:
        self.folder, self.workers, self.tagged = folder, f"--workers={workers}", folder / "mirflickr"
        self.data = [folder / name for name in ("flickr8k", "coco", "coco-tagged")]

    @cached_property
    def datasets(self) -> list[Dataset]:
        return [read_dataset(folder) for folder in self.data]

    def once(
        self, name: str, inputs: Sequence[object], make: Callable[[Path], None], datasets: Sequence[Dataset] = ()
    ) -> None:
        """Call `make` with a work folder, unless what is shipped was made from the same inputs and data."""
        key = digest([*inputs, *(data.fingerprint for data in datasets or self.datasets)])
        if MADE.exists() and Made.read(MADE).digests.get(name) == key:
            return
        make(WORK / key / name)
        made = Made.read(MADE) if MADE.exists() else Made()
        made.digests[name] = key
        made.write(MADE)

    def table(self, name: str, *arguments: str | Path) -> None:
        """Shipped rows whose recipes still hold are kept, on a new machine too."""
        shipped, work = ASSETS / "results" / name, WORK / name
        if (shipped / SETUP).exists() and not work.exists():
            copy(shipped, work, RESULTS, SETUP)
        eaan(*arguments, "--out", work, self.workers)
        ship(work, "results", name, RESULTS, SETUP)
        with_fewer_draws(shipped / RESULTS)

    def scores(self, name: str, runs: Sequence[str], *arguments: str | Path, datasets: Sequence[Dataset] = ()) -> None:
        def make(out: Path) -> None:
            eaan(*arguments, *(word for run in runs for word in ("--run", run)), "--out", out, "--overwrite")
            ship(out, "results", name, RESULTS)
            if name == SCORED_GALLERY:  # the other datasets' captions are not ours to ship
                copy(out, ASSETS / "results" / name, OUTCOMES)
                scored_gallery.finish(ASSETS / "results" / name)

        scored = [(run.digest, run.calibration.presence) for run in map(find_run, runs)]
        options = [argument for argument in arguments if isinstance(argument, str)]
        boxes = [file_digest(scored_gallery.BOXES)] if name == SCORED_GALLERY else []
        self.once(name, [VERSIONS["features"], VERSIONS["scoring"], scored, options, *boxes], make, datasets)

    def calibration(self, name: str, datasets: Sequence[Dataset]) -> None:
        run, keyed_on = find_run(name), datasets if name == "social" else self.datasets
        inputs = [VERSIONS["features"], VERSIONS["calibration"], run.digest]
        self.once(f"{name}, calibrated", inputs, lambda out: calibrate(run, datasets), keyed_on)

    def _coco_table(self, *options: str | Path) -> None:
        self.table("ablations", "ablate", *self.data, *options, f"--steps={STEPS}", "--probe-photos=1000")

    def ablations(self) -> None:
        self._coco_table(*_each("part", COCO_PARTS))

    def social_on_coco(self) -> None:
        self._coco_table("--part=social", "--junk-from", self.tagged)

    def mirflickr(self) -> None:
        self.table("mirflickr", "ablate", self.tagged, *_each("part", MIRFLICKR_PARTS))

    def mirflickr_resnet(self) -> None:
        """The nearest to the paper's own experiment, with the baseline that classifies best on the small encoders."""
        rows = [row for row in Results.read(WORK / "mirflickr" / RESULTS).rows if row.id in PAPER_BASELINES]
        best = max(rows, key=lambda row: row.scores["mirflickr"]["mAP"].value)
        methods = _each("method", [best.id, PUBLISHED, "mean-parts", "photo-features", "concatenated", "social"])
        self.table("mirflickr-resnet", "ablate", self.tagged, *methods, f"--set=photo_encoder={RESNET}")

    def mirflickr_noisy_data(self) -> None:
        methods = ["social", "social-sm", PUBLISHED, "aan", *PAPER_BASELINES, "photo-features", "concatenated"]
        options: list[str | Path] = [*_each("method", methods), "--tuned-in", WORK / "mirflickr"]
        self.table("mirflickr-noisy-data", "robustness", self.tagged, "--retrain", *options)

    def runs(self) -> None:
        trained_run = _ablated_run(PUBLISHED)
        if (trained_run / WEIGHTS).exists() and open_run(trained_run).digest != find_run(PUBLISHED).digest:
            ship(trained_run, "runs", PUBLISHED, "[!.]*")
        for name in (*KEPT, PUBLISHED):
            file = ASSETS / "runs" / name / CONFIG
            RunConfig.read(file).model_copy(update={"format": 2, "terms": [TERMS]}).write(file)
            self.calibration(name, self.datasets)
        trained, _ = choose_photos(self.datasets, variant_settings(RELEASED))
        record_photos(self.datasets, trained).write(ASSETS / "runs" / RELEASED / PHOTOS)  # as photos are known today
        for name in (*KEPT[1:], PUBLISHED):
            without_splits(ASSETS / "runs" / name)

    def default(self) -> None:
        def make(out: Path) -> None:
            options = _options(DEFAULT | {"adapter_rate": 0})
            eaan("train", *self.data[:2], "--from", RELEASED, "--variant=default", *options, "--out", out)
            ship(out, "runs", "default", "[!.]*")
            without_splits(ASSETS / "runs" / "default")

        spec, parent = RunSpec(settings=variant_settings("default", **DEFAULT)), find_run(RELEASED)
        self.once("default", [spec.training_key, parent.digest, parent.vocabulary], make)
        self.calibration("default", self.datasets[:2])

    def evaluation(self) -> None:
        options = "--probe-photos=1000", "--parts", "--near-misses", self.folder / "near-misses.jsonl"
        self.scores("default-run", ["default", RELEASED], "evaluate", *self.data[:2], *options)

    def examples(self) -> None:
        scored_gallery.write_dataset(folder := WORK / "gallery")
        self.scores(SCORED_GALLERY, ["default", RELEASED], "evaluate", folder)

    def robustness(self) -> None:
        name = "no-corrupted-views"
        eaan("train", *self.data, "--variant", name, f"--steps={STEPS}", "--out", _ablated_run(name))
        copy(_ablated_run(name), WORK / name, "[!.]*")
        runs = ["default", *KEPT, PUBLISHED, str(WORK / name)]
        self.scores("robustness", runs, "robustness", self.data[1])

    def noisy_data(self) -> None:
        methods = _each("method", ["sm", "vta", RELEASED, "concatenated"])
        self.table(
            "noisy-data", "robustness", *self.data, "--retrain", *methods, "--steps=100", "--set=max_photos=2000"
        )

    def study(
        self, name: str, variant: str, tagged: bool = False, ship_winner: Callable[[Path], None] | None = None
    ) -> None:
        sample = [] if tagged else ["--set=max_photos=3000"]
        options = [f"--variant={variant}", *STUDIES[name].split(), *sample, "--compare"]

        def make(out: Path) -> None:
            eaan("evolve", *([self.tagged] if tagged else self.data), *options, "--out", out, self.workers)
            made = studies.Study.read(out / studies.STUDY)
            made.model_copy(update={"disclosure": DISCLOSURES.get(name, "")}).write(out / studies.STUDY)
            ship(out, "studies", name, studies.STUDY, studies.JOURNAL, studies.COMPARISON)
            if ship_winner:
                ship_winner(out / "winners" / str(made.winner))

        training = RunSpec(settings=variant_settings(variant)).training_key
        inputs = [VERSIONS["evolution"], VERSIONS["scoring"], training, options]
        self.once(name, inputs, make, [read_dataset(self.tagged)] if tagged else ())

    def paper_study(self) -> None:
        """Its winner ships as `variants.EVOLVED_GENES`, and a test compares the two."""
        self.study("recorded-paper", "published-hand-set")

    def wide_study(self) -> None:
        def ship_winner(run: Path) -> None:
            copy(run, target := ASSETS / "studies" / "recorded" / "winners" / run.name, "[!.]*")
            without_splits(target)

        self.study("recorded", RELEASED, ship_winner=ship_winner)

    def social_study(self) -> None:
        """Its winner ships as the run `social`."""
        self.study("recorded-social", "social", True, lambda run: ship(run, "runs", "social", "[!.]*"))

    def social(self) -> None:
        run = ASSETS / "runs" / "social"
        RunConfig.read(run / CONFIG).model_copy(update={"terms": [SOCIAL_TERMS]}).write(run / CONFIG)
        datasets = [read_dataset(self.tagged)]
        self.calibration("social", datasets)
        self.scores("social-run", ["social"], "evaluate", self.tagged, datasets=datasets)
        with_fewer_draws(ASSETS / "results" / "social-run" / RESULTS)

    def gallery(self) -> None:
        gallery_assets.build()

    def docs(self) -> None:
        results_doc.write()


STAGES = (
    "default paper_study ablations runs evaluation examples robustness noisy_data wide_study "
    "social_on_coco mirflickr mirflickr_resnet mirflickr_noisy_data social_study social gallery docs"
).split()

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Stages: {', '.join(STAGES)}")
    parser.add_argument("data", type=Path)
    parser.add_argument("stages", nargs="*")
    parser.add_argument("--workers", type=int, default=2)
    asked = parser.parse_args()
    if asked.data == Path() or not set(asked.stages) <= set(STAGES):
        parser.error(f"give the data's folder, and any of: {', '.join(STAGES)}")
    stages = Stages(asked.data.resolve(), asked.workers)
    for stage in asked.stages or STAGES:
        getattr(stages, stage)()
