"""One method with one seed, trained and scored: what experiments resume by and hand to workers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field, field_validator

from eaan.baselines import BASELINES, SURVEY_BASELINES
from eaan.data.corruptions import Noise
from eaan.data.dataset import Dataset, Photo
from eaan.data.junk_tags import JunkTags
from eaan.encoders.spec import Encoders
from eaan.experiments import methods, survey
from eaan.experiments.evaluation_set import Details, EvaluationSet, Measures
from eaan.experiments.fitness import Validation, under_corruption
from eaan.experiments.labelling import classification
from eaan.experiments.measures import embed_splits, measure
from eaan.experiments.methods import Method, PooledFeatures
from eaan.experiments.parts import with_weights
from eaan.experiments.tuning import TunedSettings, goals_of, tune
from eaan.experiments.vectors import Vectors
from eaan.experiments.versions import VERSIONS
from eaan.files import Stored, digest, discard, file_digest
from eaan.model.settings import Settings
from eaan.training import lineage
from eaan.training.loop import train
from eaan.training.pairs import Pairs
from eaan.training.selection import choose_photos
from eaan.training.trainer import Diverged, Trainer
from eaan.workspace.results import Provenance
from eaan.workspace.runs import find_run, open_run, read_history

TRAINED = ("network", "attention-off")
TUNED = (survey.TUNED_NETWORK, *BASELINES, *SURVEY_BASELINES)


class RunSpec(BaseModel):
    method: str = "network"  # one of TRAINED, TUNED or CONTROLS, or "vectors"
    variant: str = "vta-wgan"
    settings: Settings
    seed: int = 0
    noise: Noise | None = None
    junk: JunkTags | None = None  # in the captions that the probes learn from and are tested on, but not in training
    scoring: Literal["all", "classification", "validation", "damage"] = "all"  # the last two never read test photos
    vectors: Path | None = None  # computed elsewhere, and scored in place of any method
    versions: dict[str, int] = Field(default_factory=VERSIONS.copy)

    @field_validator("method")
    @classmethod
    def _is_a_method(cls, method: str) -> str:
        if method not in (*TRAINED, *TUNED, *CONTROLS, "vectors"):
            raise ValueError(f"there is no method {method!r}")
        return method

    @property
    def keeps_run(self) -> bool:
        """Only the main rows' runs are worth their disk space. Junk tags are tried on those same runs."""
        return self.scoring == "all" or self.junk is not None

    @cached_property
    def _inputs(self) -> list[object]:
        """A new setting changes a key only where it is set."""
        encoders = lineage.encoders_of(self.settings)
        weights = sorted((encoder.kind, encoder.revision) for encoder in encoders)
        noise = self.noise and self.noise.model_dump()
        return [self.settings.model_dump(exclude_defaults=True), noise, weights, self.versions["features"]]

    @property
    def training_key(self) -> str:
        """What the weights depend on, beside the data and the seed."""
        return digest([*self._inputs, self.versions["training"]])

    @property
    def run_name(self) -> str:
        """A network and the same one with its attention off share one run."""
        return f"{self.variant}-{self.training_key[:8]}-seed{self.seed}"

    @cached_property
    def key(self) -> str:
        """What the scores depend on. Where only the scoring has changed, the stored run is scored again."""
        if self.vectors:
            made: list[object] = [file_digest(self.vectors)]
        elif self.method in BASELINES | SURVEY_BASELINES:
            made = [self._inputs, self.versions[self.method]]
        else:
            made = [self.training_key]
        if self.method in _OF_THE_DEFAULT:
            made.append(find_run("default").digest)
        if self.junk:
            made.append(self.junk.model_dump())
        return digest([self.method, self.variant, self.seed, self.scoring, made, self.versions["scoring"]])


class Outcome(Stored):
    measures: dict[str, dict[str, list[float]]]  # dataset, then measure, then its value and draws
    weights: list[str] = []  # noqa: RUF012 (pydantic copies defaults)
    note: str = ""
    made_by: Provenance


@dataclass(frozen=True)
class Runner:
    """Runs specs into a folder. Workers get a copy, and reach the photos and the folder by their paths."""

    datasets: Sequence[Dataset]
    test_sets: Sequence[EvaluationSet]
    out: Path
    made_by: Provenance
    run_names: Mapping[str, str] = field(default_factory=dict)  # of stored runs that go by another name than today's
    tuned_in: Path | None = None  # the folder whose choices of settings are used, if not `out`

    def file(self, spec: RunSpec) -> Path:
        return self.out / "units" / f"{spec.key}.json"

    def __call__(self, spec: RunSpec) -> None:
        outcome = Outcome(measures={}, made_by=self.made_by)
        try:
            scored = self._scores(spec, outcome)
            outcome.measures = {
                name: {key: np.round(values.astype(float), 3).tolist() for key, values in found.items()}
                for name, found in scored.items()
            }
        except Diverged as error:
            outcome.note = f"Seed {spec.seed}: {error}"
        if spec.method == "network" and not spec.keeps_run:
            discard(self._folder(spec))
        outcome.write(self.file(spec))

    def _scores(self, spec: RunSpec, outcome: Outcome) -> dict[str, Measures]:
        if spec.vectors:
            vectors = Vectors(spec.vectors, self.datasets)
            return {one.name: vectors.measure(one) for one in self.test_sets}
        if spec.method in TUNED:
            first = RunSpec(**dict(spec) | {"seed": 0, "noise": None, "scoring": "all"})
            choice_file = Path("units", f"choice-{first.key}.json")
            elsewhere = self.tuned_in and (self.tuned_in / choice_file).exists()
            choice_file = (self.tuned_in if self.tuned_in and elsewhere else self.out) / choice_file
            scores, outcome.note = tuned(spec, self.datasets, self.test_sets, choice_file)
            return scores
        return score(spec, self.build(spec, outcome), self.datasets, self.test_sets, self._folder(spec))

    def _folder(self, spec: RunSpec) -> Path:
        name = self.run_names.get(spec.run_name, spec.run_name)
        return self.out / ("runs" if spec.keeps_run else "scratch") / name

    def build(self, spec: RunSpec, outcome: Outcome) -> Method:
        if spec.method in TRAINED:
            folder, settings = self._folder(spec), spec.settings
            run = train(self.datasets, folder, settings, spec.variant, spec.seed, noise=spec.noise, wait=True)
            outcome.weights = [run.digest]
            return methods.of_run(run, attend=spec.method == "network")
        return CONTROLS[spec.method](spec, self.datasets)


def score(
    spec: RunSpec, method: Method, datasets: Sequence[Dataset], test_sets: Sequence[EvaluationSet], folder: Path
) -> dict[str, Measures]:
    if spec.scoring == "damage":
        return {"validation": under_corruption(method, Validation.of(datasets).labelled)}
    if spec.scoring == "validation":
        validation, run = Validation.of(datasets), open_run(folder)
        names = ["map", "noisy-map"] if validation.choose(None) == "map" else ["recall"]
        figures = dict(run.summary.validation)
        figures["hinge, as % of the margin"] = 100 * figures.pop("loss") / spec.settings.margin
        if distances := [row["critic distance"] for row in read_history(folder) if "critic distance" in row]:
            figures["critic distance above zero, % of training"] = 100 * float(np.mean(np.greater(distances, 0)))
        plain = {name: np.array([value]) for name, value in figures.items()}
        return {"validation": validation.measures(names, method) | plain}
    return _on_test_photos(spec, method, test_sets)


def _on_test_photos(spec: RunSpec, method: Method, test_sets: Sequence[EvaluationSet]) -> dict[str, Measures]:
    test_sets = [replace(one, noise=spec.noise) for one in test_sets]
    if spec.junk:
        add = spec.junk.added_to
        test_sets = [replace(one, train=add(one.train), val=add(one.val), test=add(one.test)) for one in test_sets]
    if spec.scoring == "classification":
        return {one.name: classification(one, embed_splits(method, one), Details()) for one in test_sets if one.classes}
    return {one.name: measure(method, one) for one in test_sets}


def _trained_with(spec: RunSpec, datasets: Sequence[Dataset]) -> tuple[Encoders, list[Photo]]:
    """The encoders and the photos of the network that this spec stands beside."""
    return lineage.encoders_of(spec.settings), choose_photos(datasets, spec.settings)[0]


def _untrained(spec: RunSpec, datasets: Sequence[Dataset]) -> Method:
    encoders, photos = _trained_with(spec, datasets)
    start = lineage.starting_point(encoders, photos, None, lineage.projection_source(encoders, len(photos), None))
    trainer = Trainer(Pairs(photos, encoders, spec.settings), spec.seed, start)
    return methods.of_network(trainer.averaged_network, encoders)


def _frozen(spec: RunSpec, datasets: Sequence[Dataset], photo: bool = True, text: bool = True) -> Method:
    return methods.frozen(PooledFeatures(*_trained_with(spec, datasets)), photo, text)


Control = Callable[[RunSpec, Sequence[Dataset]], Method]
_OF_THE_DEFAULT: dict[str, Control] = {
    "pretrained": lambda spec, datasets: methods.anchor_alone(find_run("default")),
    "built-in": lambda spec, datasets: with_weights(find_run("default"), caption_gate=1),
    "default-without-doubt": lambda spec, datasets: with_weights(find_run("default"), caption_gate=0),
}
CONTROLS: dict[str, Control] = {  # what is scored with no training
    "photo-features": partial(_frozen, text=False),
    "text-features": partial(_frozen, photo=False),
    "concatenated": _frozen,
    "mean-parts": lambda spec, datasets: methods.mean_parts(_trained_with(spec, datasets)[0]),
    "untrained": _untrained,
    **_OF_THE_DEFAULT,
}


def tuned(
    spec: RunSpec, datasets: Sequence[Dataset], test_sets: Sequence[EvaluationSet], choice_file: Path
) -> tuple[dict[str, Measures], str]:
    """The method's scores at the settings that seed 0 chose, and a note of the choice.

    The paper's baselines get one choice for classification and another for retrieval. A survey's row is one model.
    Settings are chosen on clean photos, whatever the noise.
    """
    apart, validation = spec.method in BASELINES, Validation.of(datasets)
    goals = goals_of(validation, apart)

    @cache
    def pooled(noisy: bool) -> PooledFeatures:
        return PooledFeatures(*_trained_with(spec, datasets), spec.noise if noisy else None)

    @cache
    def fit(seed: int, noisy: bool, **point: float) -> survey.Fit:
        if apart:
            baseline = BASELINES[spec.method]
            return survey.Fit(methods.fitted(baseline, pooled(noisy), spec.settings.dim, point, seed), 0, 0)
        return survey.fit_at(spec.method, spec.settings, point, datasets, seed)

    if not choice_file.exists():
        ladders = survey.ladders_of(spec.method)
        tune(ladders, lambda point: fit(0, False, **point).method, validation, goals).write(choice_file)
    choice = TunedSettings.read(choice_file)
    points = choice.points if spec.scoring == "all" else choice.points[:1]
    fits = [fit(spec.seed, bool(spec.noise), **point) for point in points]
    method = replace(fits[0].method, towers=fits[-1].method.towers)
    if apart:
        return _on_test_photos(spec, method, test_sets), choice.note
    scores = {one.name: measure(method, one) | fits[0].costs for one in test_sets}
    return scores | {"validation": validation.measures(goals[0].fitnesses, method)}, choice.note
