"""`eaan explain`."""

from pathlib import Path
from typing import Annotated

import typer

import eaan
from eaan.cli import shared
from eaan.cli.shared import messages, print_json


def explain(
    photo: Path,
    caption: str,
    run: shared.RunName = "default",
    out: Annotated[Path | None, typer.Option(help="Write the figure to this new PNG file.")] = None,
    overwrite: shared.Overwrite = False,
    trust_code: shared.TrustCode = False,
    as_json: shared.Json = False,
) -> None:
    """Show where the model looks for each thing that a caption names, and how well the two match."""
    from eaan.explore.examples import Pair
    from eaan.explore.reading import TAIL, caveats, plain_reading
    from eaan.files import new_file, require_new
    from eaan.metrics.pointing import peak

    if out:
        require_new(out, overwrite)
    pair, model = Pair.of_file(photo, caption), eaan.load(run, trust_code=trust_code)
    found, summary = model.explain(pair.photo, pair.caption), model.run.summary
    reading = plain_reading(summary, found)
    for caveat in caveats(model.run, found):
        messages.print(caveat)
    if out:
        from eaan.figures.figure import figure_png
        from eaan.figures.panel import pair_panel

        with new_file(out, overwrite) as temporary:
            temporary.write_bytes(figure_png(model.run, [pair_panel(model.run, pair, found)]))
    if as_json:
        phrases = [vars(phrase) | {"regions": phrase.regions.tolist()} for phrase in found.phrases]
        words = {"words": found.words, "words_cut": found.words_cut, "word_weights": found.word_weights.tolist()}
        regions = {"regions": found.regions.tolist(), "phrases": phrases}
        print_json({"match": found.match, "reading": reading.verdict, **words, **regions})
        return
    print(f"Match {found.match:.2f}: {reading.verdict.lower()}. {reading.missing or reading.reason}")
    for kind, scores in (("True", summary.true_scores), ("Mismatched", summary.false_scores)):
        if scores:
            print(f"{kind} validation pairs mostly score {scores[TAIL]:.2f} to {scores[100 - TAIL]:.2f}.")
    place = "{:.0%} across and {:.0%} down"
    for phrase in found.phrases:
        print(f"  {phrase.text}: {'not found' if phrase.found is False else place.format(*peak(phrase.regions))}")
    print(f"The whole caption looks most at {place.format(*peak(found.regions))}.")
    print(" ".join(f"{word} ({weight:.0%})" for word, weight in zip(found.words, found.word_weights, strict=True)))
