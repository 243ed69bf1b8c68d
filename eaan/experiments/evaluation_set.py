"""A dataset made ready for scoring: photos, classes and tags are fixed before any method is seen."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from eaan.data.captions import text_key
from eaan.data.class_names import has_class_text, with_class_text
from eaan.data.corruptions import Noise
from eaan.data.dataset import Dataset, Photo
from eaan.encoders.spec import Encoders
from eaan.encoders.stacks import Stack, photo_stack, text_stack
from eaan.errors import EaanError
from eaan.experiments.tags import are_tag_lists, halved, has_own_tags, hidden_tags
from eaan.metrics.classification import mean_average_precision
from eaan.metrics.resampling import groups_of, resamples
from eaan.metrics.words import scores_from_words
from eaan.progress import Progress, quiet
from eaan.training.validation import FEWEST_PAIRS
from eaan.workspace.outcomes import Cases
from eaan.workspace.results import Confusion, TestSet

MIN_POSITIVES, MIN_NEGATIVES = 10, 3  # test photos with a class, and without it
MOST_RELATED = 0.6  # where more of all pairings are true, any guess retrieves well
ACED = 98  # the mAP of the captions' words alone at which classifying a pair only reads its caption
ONE_LABEL = 0.9  # the share of labelled photos with just one label, from which accuracy is measured
MAX_TAGS = 1000
MAX_TEST = 5000  # retrieval compares every pair of them
Measures = dict[str, np.ndarray]  # each gives its value, then its value on every bootstrap draw
Topic = Literal["left out", "sample", "probes", "classification", "retrieval", "tags", "pointing", "near misses"]


@dataclass
class Details:
    """What the measures of one method leave behind, beside their figures."""

    cases: Cases = field(default_factory=dict)
    class_precision: list[float] = field(default_factory=list)
    confusion: Confusion = field(default_factory=dict)


@dataclass
class EvaluationSet:
    """Each photo is paired with its first caption."""

    name: str
    fingerprint: str
    train: list[Photo]
    val: list[Photo]
    test: list[Photo]
    left_out: int
    classes: list[str]  # for classifying pairs
    tags: list[str] = field(default_factory=list)
    notes: dict[Topic, str] = field(default_factory=dict)
    noise: Noise | None = None
    near_misses: dict[int, list[tuple[str, str]]] = field(default_factory=dict)  # by test row: true, false
    halves: "EvaluationSet | None" = None  # where captions are tag lists: the set that tags are recommended on
    photo_classes: list[str] = field(default_factory=list)  # for classifying photos alone
    class_names: list[str] = field(default_factory=list)  # all of them, where a photo has one

    def features(self, encoders: Encoders, photos: Sequence[Photo], progress: Progress = quiet) -> tuple[Stack, Stack]:
        corruptions = self.noise.corruptions(photos) if self.noise else None
        captions = [photo.captions[0] for photo in photos]
        return photo_stack(encoders, photos, progress, corruptions), text_stack(encoders, captions, progress)

    def resamples(self, by_caption: bool = False) -> np.ndarray:
        """How often each test photo counts, (1 + draws, n). Copies of a photo are one case.

        So are photos with one caption, for a measure that reads it, unless the captions are just a few classes.
        """
        by_caption = by_caption and self._different_captions() >= FEWEST_PAIRS
        keys = [[p.digest, text_key(p.captions[0])] if by_caption else [p.digest] for p in self.test]
        return resamples(groups_of(keys))

    def _different_captions(self) -> int:
        return len({text_key(photo.captions[0]) for photo in self.test})

    @property
    def is_captioned(self) -> bool:
        """Whether most photos have more than their class for a caption."""
        return sum(map(has_class_text, self.test)) <= len(self.test) / 2

    @property
    def can_probe_photos(self) -> bool:
        return bool((self.class_names or self.photo_classes) and frequent_labels(self.train, 1, 1))

    def related(self) -> np.ndarray:
        """(n, n): test photo i has the caption of test pair j, or is the same photo."""
        holders: dict[str, list[int]] = {}
        for row, photo in enumerate(self.test):
            for key in {photo.digest, *map(text_key, photo.captions)}:
                holders.setdefault(key, []).append(row)
        table = np.zeros((len(self.test),) * 2, dtype=bool)
        for column, photo in enumerate(self.test):
            table[holders[photo.digest] + holders[text_key(photo.captions[0])], column] = True
        return table

    def why_no_retrieval(self) -> str:
        """Empty where finding a caption's photo means something."""
        if len(self.test) < FEWEST_PAIRS:
            return f"there are only {len(self.test)} pairs, and it takes {FEWEST_PAIRS}"
        if not self.is_captioned:
            return "the photos have no captions"
        if self.related().mean() > MOST_RELATED:
            return "most photos have the same caption"
        if self._different_captions() < FEWEST_PAIRS:
            return f"only {self._different_captions()} captions differ, and it takes {FEWEST_PAIRS}"
        return ""

    def add_near_misses(self, by_digest: dict[str, list[tuple[str, str]]]) -> None:
        self.near_misses = {row: by_digest[p.digest] for row, p in enumerate(self.test) if p.digest in by_digest}
        if self.near_misses:
            self.notes["near misses"] = f"Near misses: {sum(map(len, self.near_misses.values()))} pairs of captions."

    def record(self) -> TestSet:
        return TestSet(
            name=self.name,
            fingerprint=self.fingerprint,
            photos=len(self.test),
            left_out=self.left_out,
            classes=self.classes or self.photo_classes,
            notes=list(self.notes.values()),
        )


def table_of(names: Sequence[str], rows: Sequence[Sequence[str] | set[str]]) -> np.ndarray:
    """(rows, names): which names each row holds."""
    column = {name: index for index, name in enumerate(names)}
    table = np.zeros((len(rows), len(names)), dtype=bool)
    for index, row in enumerate(rows):
        table[index, [column[name] for name in row if name in column]] = True
    return table


def frequent_labels(photos: Sequence[Photo], least: int, without: int) -> list[str]:
    """Those on `least` photos or more, and missing from `without` or more: a label on all is found by any guess."""
    counts = Counter(label for photo in photos for label in photo.labels)
    return sorted(label for label, count in counts.items() if least <= count <= len(photos) - without)


def map_of_words(known: Sequence[Photo], asked: Sequence[Photo], classes: Sequence[str]) -> float:
    """The mAP that the words of first captions give, with no pretrained model."""
    labels, truth = (table_of(classes, [photo.labels for photo in split]) for split in (known, asked))
    known_texts, asked_texts = ([photo.captions[0] for photo in split] for split in (known, asked))
    return float(mean_average_precision(truth, scores_from_words(known_texts, labels, asked_texts)))


def prepare_set(dataset: Dataset, trained_on: set[str], probe_photos: int | None = None) -> EvaluationSet:
    captioned = with_class_text(dataset)
    unseen = captioned.without(trained_on, "val", "test")
    train, val, test = (
        sorted(unseen.pairs(split), key=lambda photo: photo.digest) for split in ("train", "val", "test")
    )
    left_out = len(captioned.pairs("test")) - len(test)
    if len(test) < 2:
        why = f" after leaving out the {left_out} that a run was trained on" if left_out else ""
        raise EaanError(
            f"{dataset.name} has fewer than two test photos with a caption or a class{why}, so it cannot be scored."
        )
    test_set = EvaluationSet(
        dataset.name, dataset.fingerprint, train[:probe_photos], val, test[:MAX_TEST], left_out, []
    )
    if left_out:
        test_set.notes["left out"] = f"Left out {left_out} test photos that a run was trained on."
    if len(test) > MAX_TEST:
        test_set.notes["sample"] = f"Scored on a fixed sample, {MAX_TEST:,} of {len(test):,} test photos."
    if len(test_set.train) < len(train):
        test_set.notes["probes"] = f"Probes learn from {len(test_set.train):,} of {len(train):,} training photos."
    if why := _choose_classes(test_set, dataset.label_counts):
        test_set.notes["classification"] = f"No classification of pairs: {why}."
    if why := test_set.why_no_retrieval():
        test_set.notes["retrieval"] = f"No retrieval or matching: {why}."
    test_set.notes["tags"] = _choose_tags(test_set)
    if not any(photo.phrases for photo in test_set.test):
        test_set.notes["pointing"] = "No pointing game: there are no boxes."
    return test_set


def _choose_classes(test_set: EvaluationSet, labels: Collection[str]) -> str:
    """Returns why pairs are not classified, if they are not."""
    counts = [len(photo.labels) for photo in test_set.test if photo.labels]
    if len(labels) > 1 and counts.count(1) >= max(FEWEST_PAIRS, ONE_LABEL * len(counts)):
        test_set.class_names = sorted(labels)
    learnable = set(frequent_labels(test_set.train, 1, 1))
    classes = sorted(learnable.intersection(frequent_labels(test_set.test, MIN_POSITIVES, MIN_NEGATIVES)))
    test_set.photo_classes = classes
    if not labels:
        return "there are no labels"
    if not test_set.is_captioned:
        return "the photos have no captions"
    if not classes:
        return f"no label is in training, on {MIN_POSITIVES} test photos and missing from {MIN_NEGATIVES}"
    by_words = map_of_words(test_set.train, test_set.test, classes)
    if by_words >= ACED:
        return f"the captions give the class away, since counting their words alone scores {by_words:.1f} mAP"
    test_set.classes = classes
    return ""


def _frequent_tags(test_set: EvaluationSet) -> list[str]:
    own = has_own_tags(test_set.train)
    counts = Counter(tag for photo in test_set.train for tag in sorted(hidden_tags(photo, own)))
    held = Counter(tag for photo in test_set.test for tag in hidden_tags(photo, own))
    tested = {tag for tag, count in held.items() if count <= len(test_set.test) - MIN_NEGATIVES}
    return [tag for tag, count in counts.most_common(MAX_TAGS) if count > 1 and tag in tested]


def _choose_tags(test_set: EvaluationSet) -> str:
    """Returns a note on the choice."""
    if not test_set.is_captioned:
        return "No tag recommendation: the photos have no captions."
    if are_tag_lists(test_set.train):
        halves = replace(test_set, train=halved(test_set.train), val=halved(test_set.val), test=halved(test_set.test))
        halves.tags = _frequent_tags(halves)
        if halves.tags:
            test_set.halves = halves
            return (
                f"For tag recommendation, each of {len(halves.test):,} test photos with two tags or more is given "
                f"half of them and asked for the rest, among {len(halves.tags):,} frequent tags."
            )
    test_set.tags = _frequent_tags(test_set)
    if not test_set.tags:
        return "No tag recommendation: there are no tags or other captions beyond the given caption."
    source = "the dataset's own" if has_own_tags(test_set.train) else "content words of each photo's other captions"
    return f"The {len(test_set.tags)} scored tags are {source}; one in the given caption is not asked for."
