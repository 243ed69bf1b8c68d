"""Where a run came from: what it was trained on, the runs before it, and the terms that came with them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from eaan.errors import EaanError
from eaan.workspace.runs import Run, list_runs, open_run


def runs_by_digest(read: Callable[[Path], Run] = open_run) -> dict[str, Run]:
    """Results and later runs name a run by its weights, whatever it is called now."""
    found: dict[str, Run] = {}
    for folder in list_runs().values():
        with suppress(EaanError):  # a damaged run is reported where it is chosen
            run = read(folder)
            found.setdefault(run.digest, run)
    return found


def ancestry(run: Run, known: Mapping[str, Run]) -> Iterator[Run]:
    """The run, then its parent, and so on, as far as they are known."""
    yield run
    parent = known.get(run.config.parent.digest) if run.config.parent else None
    if parent and parent.digest != run.digest:
        yield from ancestry(parent, known)


def story_of(run: Run, known: Mapping[str, Run]) -> str:
    encoders = run.config.encoders.titles
    if not run.config.trained:
        return f"It is {encoders} alone, as it was pretrained."
    line = list(ancestry(run, known))
    sentences = [f"It is the variant {run.config.variant} over {encoders}, {_training(run)} (weights {run.digest})."]
    sentences += [f"{child.name} started from {parent.name}, {_training(parent)}." for child, parent in pairwise(line)]
    if missing := line[-1].config.parent:
        sentences.append(f"{line[-1].name} started from {missing.name}, which is not in this workspace.")
    if run.config.parent:
        sentences.append(f"In all, {run.name} has seen {run.summary.photos_seen:,} different photos.")
    if run.config.terms:
        sentences.append(f"Its terms, with those that it inherits: {' '.join(run.config.terms)}")
    return " ".join(sentences)


def _training(run: Run) -> str:
    data = " + ".join(record.name for record in run.config.data)
    if run.summary.ending == "was not trained":
        return f"fitted on {data}"
    return f"trained on {run.summary.training_photos:,} photos of {data}"
