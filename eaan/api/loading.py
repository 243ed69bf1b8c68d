"""`eaan.load`, and an explanation that has its reading and draws itself."""

import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from eaan import inference
from eaan.api.arguments import RunLike, run_of
from eaan.errors import EaanError
from eaan.explanation import Explanation
from eaan.explore.examples import Pair
from eaan.explore.reading import Verdict, plain_reading
from eaan.files import new_file, require_new
from eaan.inputs import ImageLike, photo_of


@dataclass(frozen=True, kw_only=True)
class DrawnExplanation(Explanation):
    """What it is drawn from is in no field, so `dataclasses.asdict` and a pickle give the explanation alone."""

    reading: Verdict

    def drawn_on(self, model: inference.Model, pair: Pair) -> "DrawnExplanation":
        object.__setattr__(self, "_source", (model, pair))
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the figure, with each phrase's outline and the reading, to a new PNG file."""
        from eaan.figures.figure import figure_png
        from eaan.figures.panel import pair_panel

        file = Path(path).expanduser()
        if file.suffix.lower() != ".png":
            raise EaanError(f"The figure is a PNG file, so its name must end in .png, unlike {file.name}.")
        if not hasattr(self, "_source"):
            raise EaanError("A copy of an explanation has no photo to draw on. Save the one that `explain` returned.")
        require_new(file, overwrite)
        model, pair = self._source
        drawn = figure_png(model.run, [pair_panel(model.run, pair, model.outlined(pair.photo, self))])
        with new_file(file, overwrite) as temporary:
            temporary.write_bytes(drawn)
        return file

    def _repr_html_(self) -> str | None:
        from eaan.figures.notebook import explanation_html

        if not hasattr(self, "_source"):
            return None
        model, pair = self._source
        return explanation_html(model.run, pair, model.outlined(pair.photo, self))


class DrawingModel(inference.Model):
    def explain(self, image: ImageLike, caption: str, phrases: bool = True) -> DrawnExplanation:
        """Where the model looks in the photo and in the caption, how well they match, and a map for each phrase."""
        photo = photo_of(image)
        found = super().explain(photo, caption, phrases)
        drawn = DrawnExplanation(**vars(found), reading=plain_reading(self.run, found).verdict)
        return drawn.drawn_on(self, Pair(photo, found.caption, photo_key=""))


def load(run: RunLike = "default", *, trust_code: bool = False) -> DrawingModel:
    """Load the built-in default, another run by its name or folder, or a pretrained model alone as `hf:NAME`.

    A run whose fusion is someone else's Python file needs `trust_code`, once.
    """
    return DrawingModel(run_of(run, trust_code))
