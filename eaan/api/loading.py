"""`eaan.load`, and an explanation that draws itself in a notebook."""

from dataclasses import dataclass, fields

from eaan import inference
from eaan.api.arguments import RunLike, run_of
from eaan.explanation import Explanation
from eaan.explore.examples import Pair
from eaan.figures.overlay import SIDE, fitted
from eaan.inputs import ImageLike, caption_of, photo_of
from eaan.workspace.runs import Run


@dataclass(frozen=True)
class DrawnExplanation(Explanation):
    """What it is drawn from is in no field, so `dataclasses.asdict` gives the explanation alone."""

    def drawn_on(self, run: Run, pair: Pair) -> "DrawnExplanation":
        object.__setattr__(self, "_source", (run, pair))
        return self

    def _repr_html_(self) -> str | None:
        from eaan.figures.notebook import explanation_html

        source: tuple[Run, Pair] | None = getattr(self, "_source", None)
        return explanation_html(*source, self) if source else None


class Model(inference.Model):
    def explain(self, image: ImageLike, caption: str, phrases: bool = True) -> Explanation:
        """Where the model looks in the photo and in the caption, how well they match, and a map for each phrase."""
        caption, photo = caption_of(caption), photo_of(image)
        found = super().explain(photo, caption, phrases)
        drawn = DrawnExplanation(**{field.name: getattr(found, field.name) for field in fields(found)})
        return drawn.drawn_on(self.run, Pair(fitted(photo, SIDE), caption, photo_key=""))


def load(run: RunLike = "default", *, trust_code: bool = False) -> Model:
    """Load the built-in default, another run by its name or folder, or a pretrained model alone as `hf:NAME`.

    A run whose fusion is someone else's Python file needs `trust_code`, once.
    """
    return Model(run_of(run, trust_code))
