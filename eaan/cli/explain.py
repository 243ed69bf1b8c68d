"""`eaan explain`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import eaan
from eaan.cli import shared
from eaan.cli.shared import messages, print_json
from eaan.errors import EaanError

if TYPE_CHECKING:
    from eaan.explanation import Explanation, PhraseMap
    from eaan.workspace.runs import Run

_PLACE = "{:.0%} across and {:.0%} down"


def explain(
    source: Annotated[str, typer.Argument(metavar="PHOTO|DATA", help="A photo with a caption, or a dataset alone.")],
    caption: Annotated[str | None, typer.Argument()] = None,
    run: shared.RunName = "default",
    out: Annotated[Path | None, typer.Option(help="A new PNG file for a photo, or a folder for a dataset.")] = None,
    split: Annotated[str | None, typer.Option(help="Of a dataset, only train, val or test.")] = None,
    overwrite: shared.Overwrite = False,
    trust_code: shared.TrustCode = False,
    as_json: shared.Json = False,
) -> None:
    """Outline each thing that a caption names, and say how well the caption fits its photo.

    For a dataset, write a figure for each photo, and masks.json in COCO's format.
    """
    from eaan.data.photos import is_photo
    from eaan.explore.examples import Pair
    from eaan.explore.reading import caveats
    from eaan.files import new_file, require_new

    if caption is None and is_photo(source):
        raise EaanError('Give a caption after the photo, such as "a dog on a sofa".')
    if caption is None:
        return _explain_dataset(source, run, out, split, overwrite, trust_code, as_json)
    if out:
        require_new(out, overwrite)
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or torch's idle threads spin while the encoders load
    pair, model = Pair.of_file(Path(source), caption), eaan.load(run, trust_code=trust_code)
    found = model.outlined(pair.photo, model.explain(pair.photo, pair.caption))
    for caveat in caveats(model.run, found):
        messages.print(caveat)
    if out:
        from eaan.figures.figure import figure_png
        from eaan.figures.panel import pair_panel

        with new_file(out, overwrite) as temporary:
            temporary.write_bytes(figure_png(model.run, [pair_panel(model.run, pair, found)]))
    return print_json(_as_json(model.run, found)) if as_json else _print(model.run, found)


def _explain_dataset(
    data: str, run: str, out: Path | None, split: str | None, overwrite: bool, trust_code: bool, as_json: bool
) -> None:
    from eaan.api.explaining import KIND, MASKS, caption_for, explain_photos, figure_names
    from eaan.files import claim

    if out is None:
        raise EaanError("Give --out, a folder for the dataset's figures and masks.")
    with shared.showing_progress() as progress:
        (dataset,) = shared.read_all([data], progress)
        chosen = [photo for photo in dataset.photos if split in (None, photo.split)]
        photos = [photo for photo in chosen if caption_for(photo)]
        if not photos:
            among = f" in the split {split!r}" if split else ""
            raise EaanError(f"{dataset.name} has no photo with a caption or a label{among}, so nothing to look for.")
        if len(photos) < len(chosen):
            messages.print(f"Left out {len(chosen) - len(photos):,} photos that have no caption and no label.")
        model = eaan.load(run, trust_code=trust_code)
        with claim(out, KIND, [*figure_names(photos), MASKS], overwrite):
            written = explain_photos(model, photos, out, progress)
    if as_json:
        return print_json({"out": str(out), **written._asdict()})
    return print(f"Wrote {written.figures:,} figures to {out}, and {written.masks:,} masks to {out / MASKS}.")


def _as_json(run: "Run", found: "Explanation") -> dict[str, Any]:
    from eaan.explore.reading import plain_reading
    from eaan.outlines.tracing import bounding_box

    phrases = [
        {"text": phrase.text, "regions": phrase.regions.tolist(), "evidence": phrase.evidence, "found": phrase.found}
        | {"box": None if phrase.outline is None else bounding_box(phrase.outline)}
        for phrase in found.phrases
    ]
    scores = {"match": found.match, "fit": found.fit, "reading": plain_reading(run, found).verdict}
    words = {"words": found.words, "words_cut": found.words_cut, "word_weights": found.word_weights.tolist()}
    return scores | words | {"text_share": found.text_share, "regions": found.regions.tolist(), "phrases": phrases}


def _place_of(phrase: "PhraseMap") -> str:
    from eaan.metrics.pointing import peak
    from eaan.outlines.tracing import innermost_point

    if phrase.outline is None:
        return "not found"
    return _PLACE.format(*(innermost_point(phrase.outline) if phrase.outline.any() else peak(phrase.regions)))


def _print(run: "Run", found: "Explanation") -> None:
    from eaan.explore.reading import plain_reading
    from eaan.metrics.pointing import peak

    reading, scale = plain_reading(run, found), run.reading_scale
    print(f"Match {found.match:.2f}: {reading.verdict.lower()}. {reading.reason} {reading.missing}".strip())
    if scale:
        true, mismatched = ("{:.2f} to {:.2f}".format(*band) for band in (scale.true, scale.mismatched))
        print(f"Its {scale.score} is {reading.score:.2f}. True pairs mostly have {true}, and others {mismatched}.")
    for phrase in found.phrases:
        print(f"  {phrase.text}: {_place_of(phrase)}")
    print(f"The whole caption looks most at {_PLACE.format(*peak(found.regions))}.")
    print(" ".join(f"{word} ({weight:.0%})" for word, weight in zip(found.words, found.word_weights, strict=True)))
