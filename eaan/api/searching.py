"""`eaan.search`."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from eaan.api.arguments import RunLike, run_of, several
from eaan.data.description import saved_datasets
from eaan.errors import EaanError
from eaan.explore import searching
from eaan.explore.changes import Watcher
from eaan.explore.gallery import (
    Embedded,
    Gallery,
    NeedsEmbedding,
    Space,
    find_gallery,
    open_embedded,
    runs_with_vectors,
)
from eaan.explore.ranking import Ranking
from eaan.progress import Progress, quiet
from eaan.workspace import jobs
from eaan.workspace.runs import Run, list_runs

if TYPE_CHECKING:
    from eaan.inputs import ImageLike


@dataclass(frozen=True)
class FoundPhoto:
    score: float
    id: str
    caption: str
    credit: str
    path: Path
    close: bool | None  # None where the run cannot tell


@dataclass(frozen=True)
class Found:
    results: list[FoundPhoto]  # the best first
    compared_with: Space
    uncaptioned: list[FoundPhoto]  # for a photo with a text: the photos without a caption, by their photos alone
    scale: str  # what the scores are
    notes: list[str]

    def _repr_html_(self) -> str:
        from eaan.figures.notebook import photos_html

        shown = [(one.path, f"{one.score:.2f} {one.caption}", one.credit) for one in self.results]
        return photos_html(shown, [*self.notes, self.scale])


def search(
    text: str | None = None,
    photo: "ImageLike | None" = None,
    *,
    gallery: str = "built-in",
    run: RunLike = "default",
    count: int = 10,
    labels: str | Sequence[str] = (),
    captions: bool = False,
    trust_code: bool = False,
    progress: Progress = quiet,
) -> Found:
    """A gallery's nearest photos to a text, a photo, or both. With `captions`, their captions are searched.

    What follows "no", "not", "without" or a minus sign is left out.
    """
    if isinstance(text, str) and not text.strip():
        text = None
    if text is None and photo is None:
        raise EaanError("Give a text, a --photo, or both.")
    if captions and text is not None and photo is not None:
        raise EaanError("--captions takes a text or a --photo. Both together meet each photo with its caption.")
    if count < 1:
        raise EaanError("Ask for at least one photo.")
    shown, opened, wanted = find_gallery(gallery), run_of(run, trust_code), several(labels)
    embedded, change = current_vectors(shown, opened, progress)
    if unknown := set(wanted) - set(shown.labels):
        raise EaanError(f"{gallery} has no label {min(unknown)!r}. Its labels are: {', '.join(shown.labels)}.")

    from eaan.inference import Model  # after the checks, which need not wait for torch
    from eaan.inputs import caption_of, photo_of

    image = None if photo is None else photo_of(photo)
    text = None if text is None else caption_of(text)
    answer = searching.search(Model(opened), embedded, image, text, count, shown.with_labels(wanted), captions)
    ranking, notes = answer.ranking, [note for note in (change, *answer.notes) if note]
    if ranking.nothing_close:
        notes.append("Nothing is close. These are only the nearest photos.")
    return Found(_photos(shown, ranking), ranking.among, _photos(shown, answer.uncaptioned), ranking.scale, notes)


def _photos(gallery: Gallery, ranking: Ranking | None) -> list[FoundPhoto]:
    if ranking is None:
        return []
    return [
        FoundPhoto(
            score=round(score, 4),
            **gallery.table.iloc[row][["id", "caption", "credit"]],
            path=gallery.path(row).resolve(),
            close=None if ranking.close is None else ranking.close[place],
        )
        for place, (row, score) in enumerate(ranking.hits)
    ]


def current_vectors(gallery: Gallery, run: Run, progress: Progress) -> tuple[Embedded, str]:
    """The gallery's vectors, and a note of any harmless change to its dataset. An error names the command to run."""
    try:
        embedded, changes = open_embedded(gallery, run), Watcher(gallery).changes(progress)
    except NeedsEmbedding as error:
        others = [name for name, folder in runs_with_vectors(gallery).items() if folder != run.folder]
        choice = f" It has vectors for: {', '.join(others)}. Add --run {shlex.quote(others[0])}." if others else ""
        raise EaanError(f"{error}{choice} To embed it: {embed_command(gallery, run)}") from None
    if changes and changes.kind == "missing":
        raise EaanError(f"{changes.sentence} If it has moved: {embed_command(gallery, run)} --moved-to NEW_PLACE")
    if changes and changes.outdates_results:
        raise EaanError(f"{changes.sentence} To update it: {embed_command(gallery, run)}")
    notes = [changes.sentence] if changes else []
    if embedded.pending:
        notes.append(f"Photos that have not been embedded yet, and are left out: {embedded.pending:,}.")
    job = jobs.find_job(gallery.folder) if notes else None
    if notes and not (job and job.state == "running"):
        notes.append(f"To update it: {embed_command(gallery, run)}")
    return embedded, " ".join(notes)


def embed_command(gallery: Gallery, run: Run) -> str:
    """With names where they mean this gallery and this run here, and else with their folders."""
    taken = Path(gallery.name).exists() or saved_datasets().get(gallery.name, gallery.source) != gallery.source
    run_name = next((name for name, folder in list_runs().items() if folder == run.folder), str(run.folder))
    return shlex.join(["eaan", "embed", str(gallery.folder) if taken else gallery.name, "--run", run_name])
