"""The run folder: `config.json`, `photos.json`, `weights.safetensors`, `history.jsonl` and `calibration.json`.

A run with a user's fusion also has a copy of it, `fusion-DIGEST.py`, to be read by whoever gets the run.
"""

import json
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from pydantic import BaseModel, model_validator
from safetensors import SafetensorError, safe_open

from eaan.data.corruptions import Noise
from eaan.encoders.spec import EncoderPair, Encoders, EncoderSpec
from eaan.errors import EaanError
from eaan.files import Stored, bytes_digest, digest, file_digest, write_text
from eaan.migrations import calibration as calibration_migrations
from eaan.migrations.runs import CONFIG_MIGRATIONS, summary_from_format_2, weights_from_format_2
from eaan.model import fusion_files
from eaan.model.settings import ANCHOR_PREFIXES, ENSEMBLE_WEIGHTS, Settings
from eaan.workspace import registry
from eaan.workspace.closeness import Closeness
from eaan.workspace.reading_scale import ReadingScale

if TYPE_CHECKING:
    from eaan.data.dataset import Dataset
    from eaan.model.network import Network

CONFIG, PHOTOS, WEIGHTS, HISTORY = "config.json", "photos.json", "weights.safetensors", "history.jsonl"
CALIBRATION = "calibration.json"
PRETRAINED = "pretrained"  # the variant of a pretrained model alone
FEWEST_FOR_PERCENTILES = 20  # validation pairs


class DataRecord(BaseModel):
    name: str
    fingerprint: str
    photos: int

    @classmethod
    def of(cls, data: "Dataset") -> Self:
        return cls(name=data.name, fingerprint=data.fingerprint, photos=len(data.photos))


class Parent(BaseModel):
    name: str  # when the child was trained
    digest: str  # of its weights


class RunConfig(Stored):
    migrations = CONFIG_MIGRATIONS
    format: int = 3
    variant: str
    settings: Settings
    photo_encoder: EncoderSpec | None = None  # a pretrained model alone has only its anchor's
    text_encoder: EncoderSpec | None = None
    anchor_encoders: EncoderPair | None = None
    data: list[DataRecord]
    seed: int
    noise: Noise | None = None  # corruption of the data itself, for the paper's robustness protocol
    parent: Parent | None = None  # the run that was fine-tuned
    anchor_from: Parent | None = None  # the run whose projection and vocabulary were taken
    terms: list[str] = []  # noqa: RUF012 (of use, which come with the data and pass from parent to child)

    @model_validator(mode="after")
    def _has_its_encoders(self) -> Self:
        if (self.settings.anchor == "none") != (self.anchor_encoders is None):
            raise ValueError("settings.anchor and anchor_encoders disagree")
        if (self.variant == PRETRAINED) != (self.encoders.own is None) or not self.encoders.pairs:
            raise ValueError("the variant and the encoders disagree")
        return self

    @property
    def encoders(self) -> Encoders:
        own = EncoderPair(self.photo_encoder, self.text_encoder) if self.photo_encoder and self.text_encoder else None
        return Encoders(own, self.anchor_encoders)

    @property
    def trained(self) -> bool:
        """False for a pretrained model alone."""
        return self.variant != PRETRAINED


class PhotoRecord(Stored):
    format: int = 2
    splits: dict[str, dict[str, list[str]]]  # dataset, then split, then the photos' file names
    trained_on: list[str]  # see Photo.identities; those of its parents come first
    inherited: int = 0  # how many of them are its parents'

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json() + "\n")  # indented, each name would take a line


class Summary(BaseModel):
    """Kept inside the weights file, so that the two never disagree."""

    format: int = 3  # of the file's tensors too
    step: int = 0  # of the weights that were kept; 0 for the starting ones
    steps_run: int = 0
    adapter_step: int = 0  # likewise for its adapter; 0 where that changes nothing
    ending: Literal["converged", "reached its last step", "was not trained"]
    training_photos: int = 0
    inherited_photos: int = 0  # those that only its parents were trained on
    validation_photos: int | None = None  # format 1 did not count them
    validation: dict[str, float] = {}
    true_scores: list[float] = []  # percentiles 0 to 100 of the match score on validation pairs, if there are enough
    false_scores: list[float] = []  # and on mismatched ones
    vocabulary: list[str] = []  # the words of the anchor's vocabulary, in its order

    @property
    def photos_seen(self) -> int:
        return self.training_photos + self.inherited_photos


class Calibration(Stored):
    """Measured on finished weights, and kept apart from them, so that it can be measured again."""

    migrations = calibration_migrations.MIGRATIONS
    format: int = 2
    weights: str  # their digest
    presence: float | None = None  # a phrase with more evidence is found; None where the run cannot tell
    own_found: float | None = None  # the percentage of validation photos' own phrases that pass such a threshold
    map_agreement: float | None = None  # of a run without an anchor: see `eaan.training.map_check`
    reading: ReadingScale | None = None
    english: bool = False  # whether it was trained on English captions
    closeness: Closeness | None = None  # for search; None likewise
    vocabulary: list[str] = []  # noqa: RUF012 (of a run without an anchor)


@lru_cache(maxsize=32)
def _calibration(file: Path, changed: int) -> Calibration:
    return Calibration.read(file)


@dataclass(frozen=True)
class Run:
    folder: Path
    config: RunConfig = field(compare=False)
    summary: Summary = field(compare=False)
    digest: str  # of the weights file, and of the ensemble weights where those were changed

    @property
    def name(self) -> str:
        return registry.name_of(self.folder)

    @property
    def calibration(self) -> Calibration:
        """An empty one, until one is written for these weights."""
        file = self.folder / CALIBRATION
        if file.exists() and (stored := _calibration(file, file.stat().st_mtime_ns)).weights == self.digest:
            return stored
        return Calibration(weights=self.digest)

    @property
    def reading_scale(self) -> ReadingScale | None:
        if self.calibration.reading or not self.summary.true_scores:
            return self.calibration.reading
        return ReadingScale.of("match", self.summary.true_scores, self.summary.false_scores)

    @property
    def vocabulary(self) -> list[str]:
        return self.summary.vocabulary or self.calibration.vocabulary

    def limits(self) -> list[str]:
        """What the run cannot say for want of validation photos."""
        if not self.config.trained:
            return ["Nothing was measured for it, so its match scores get no reading and no phrase is called absent."]
        summary, notes = self.summary, []
        count = "too few" if summary.validation_photos is None else f"only {summary.validation_photos}"
        if "match" not in summary.validation:
            notes.append(f"It has no validation figures: there were {count} validation photos.")
        if self.reading_scale is None:
            notes.append(
                f"Its match scores get no reading: that takes {FEWEST_FOR_PERCENTILES} validation photos "
                "with captions that differ."
            )
        if self.calibration.presence is None:
            notes.append("It cannot tell whether a phrase is in a photo.")
            if self.calibration.map_agreement is not None:
                share = f"{self.calibration.map_agreement:.0f}%"
                notes.append(f"Its maps are unreliable: they point where the default's do for only {share} of phrases.")
        return notes

    def require_trust(self) -> None:
        if (file := self.config.settings.fusion_file) and not file.allowed:
            raise EaanError(
                f"The run {self.name} needs Python code that this workspace has not run before: {file}. It could do "
                f"anything that you can. Read {self.folder / file.in_run}, and if you trust it, add --trust-code "
                "(in Python, trust_code=True)."
            )

    def trust(self) -> None:
        """Let this workspace run the fusion that came with the run, from now on."""
        if (file := self.config.settings.fusion_file) and not file.allowed:
            source = fusion_files.read_source(self.folder / file.in_run)
            if bytes_digest(source) != file.digest:
                raise EaanError(f"{self.folder / file.in_run} is not the file that the run was trained with, {file}.")
            fusion_files.allow(source)

    def network(self) -> "Network":
        from safetensors.torch import load_file  # pages read runs without waiting for torch

        from eaan.model.weights import build_network

        self.require_trust()
        settings, encoders = self.config.settings, self.config.encoders
        try:
            weights = load_file(self.folder / WEIGHTS)
            if self.summary.format < 3:
                weights = weights_from_format_2(weights, settings.fusion, encoders.anchor is not None)
            network = build_network(settings, encoders, weights)
        except (RuntimeError, AttributeError, KeyError, SafetensorError):
            raise EaanError(
                f"The weights in {self.folder} do not fit the network that its {CONFIG} describes."
            ) from None
        network.english_only = self.calibration.english
        return network

    def trained_on(self) -> set[str]:
        return set(PhotoRecord.read(self.folder / PHOTOS).trained_on)

    def trained_on_by_parents(self) -> set[str]:
        record = PhotoRecord.read(self.folder / PHOTOS)
        return set(record.trained_on[: record.inherited])


def stored_config(folder: Path) -> RunConfig | None:
    """Of the run in this folder, finished or not."""
    return RunConfig.read(folder / CONFIG) if (folder / CONFIG).exists() else None


def open_run(folder: Path) -> Run:
    if not (folder / CONFIG).is_file():
        raise EaanError(f"{folder} is not a run folder: it has no {CONFIG}.")
    config, weights = RunConfig.read(folder / CONFIG), folder / WEIGHTS
    if not weights.is_file():
        raise EaanError(f"{folder} has no {WEIGHTS} yet. Run its training command again to finish it.")
    changed = config.settings.model_dump(include=set(ENSEMBLE_WEIGHTS), exclude_defaults=True)
    identity = digest([file_digest(weights), changed]) if changed else file_digest(weights)
    return Run(folder, config, _read_summary(weights), identity)


def _read_summary(weights: Path) -> Summary:
    try:
        with safe_open(weights, "np") as file:
            summary = json.loads((file.metadata() or {})["summary"])
        if "format" not in summary:
            summary = summary_from_format_2(summary, weights.parent, FEWEST_FOR_PERCENTILES)
        return Summary.model_validate(summary)
    except (SafetensorError, ValueError, KeyError, TypeError) as error:
        reason = error if isinstance(error, SafetensorError) else "it has no training summary"
        raise EaanError(f"{weights} is damaged, or was not written by EAAN Explorer: {reason}.") from None


def list_runs() -> dict[str, Path]:
    return registry.listed("runs")


def find_run(name: str | Path) -> Run:
    """A run by its folder, or by its name among the built-in and workspace runs; or a pretrained model alone."""
    if isinstance(name, str) and name.startswith(ANCHOR_PREFIXES):
        from eaan.workspace.pretrained_runs import pretrained_run

        return pretrained_run(name)
    return open_run(registry.find("runs", name).resolve())


def run_to_use(name: str | Path, trust_code: bool = False) -> Run:
    """As `find_run`, for a run whose network is about to be loaded."""
    run = find_run(name)
    if trust_code:
        run.trust()
    run.require_trust()
    return run


def read_history(folder: Path) -> list[dict[str, float]]:
    """One row for every few steps: the losses and, where it was measured, the validation loss."""
    try:
        return [json.loads(line) for line in (folder / HISTORY).read_bytes().splitlines()]
    except FileNotFoundError:
        return []
    except ValueError:
        raise EaanError(f"{folder / HISTORY} is damaged.") from None
