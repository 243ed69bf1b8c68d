"""Evolutionary Adversarial Attention Networks: one vector for a photo and its caption."""

from importlib import import_module
from typing import TYPE_CHECKING

from eaan.errors import EaanError

if TYPE_CHECKING:
    from eaan.api.ensemble import fit_ensemble
    from eaan.api.labelling import label
    from eaan.api.loading import load
    from eaan.api.scoring import ablate, evaluate
    from eaan.api.searching import search
    from eaan.api.training import train
    from eaan.explore.exporting import export

__all__ = ["EaanError", "ablate", "evaluate", "export", "fit_ensemble", "label", "load", "search", "train"]
_HOMES = {
    "ablate": "eaan.api.scoring",
    "evaluate": "eaan.api.scoring",
    "export": "eaan.explore.exporting",
    "fit_ensemble": "eaan.api.ensemble",
    "label": "eaan.api.labelling",
    "load": "eaan.api.loading",
    "search": "eaan.api.searching",
    "train": "eaan.api.training",
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        """Each function is imported on first use, so that the app and `eaan --help` do not wait for torch."""
        if name not in _HOMES:
            raise AttributeError(f"module 'eaan' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
