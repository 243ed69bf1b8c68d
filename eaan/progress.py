"""How slow work reports on itself. The command line draws it, and jobs store it for the pages."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the units done, and the units in all."""


def quiet(stage: str, done: int, total: int) -> None:
    """Report nothing."""


def duration(seconds: float) -> str:
    if seconds < 60:
        return "under a minute"
    return f"about {round(seconds / 60)} min" if seconds < 5400 else f"about {seconds / 3600:,.1f} hours"
