"""Runs' training curves, and the settings in which the runs differ."""

from collections.abc import Mapping, Sequence

import pandas as pd
import plotly.graph_objects as go

from eaan.figures.setting_words import shown_value, words_for
from eaan.figures.style import chart, colour, plain
from eaan.workspace.runs import RunConfig

History = Sequence[dict[str, float]]
CURVES = {
    "Loss": ["loss", "validation loss"],
    "Validation match": ["validation match"],
    "Adapter": ["adapter validation loss"],
    "Parts of the loss": [],  # whatever else a history holds
    "Critic distance": ["critic distance"],
}
_DASHES = ("solid", "dash", "dot", "dashdot", "longdash", "longdashdot")


def series_of(curve: str, histories: Mapping[str, History]) -> list[str]:
    """The names of a curve's series that some run has recorded."""
    recorded = dict.fromkeys(name for history in histories.values() for row in history for name in row)
    if CURVES[curve]:
        return [name for name in CURVES[curve] if name in recorded]
    apart = {"step"}.union(*CURVES.values())
    return [name for name in recorded if name not in apart]


def history_chart(histories: Mapping[str, History], series: Sequence[str], height: int = 340) -> go.Figure:
    """Colours tell one run's series apart. Among several runs they tell the runs apart, and dashes the series."""
    lines, several = [], len(histories) > 1
    for place, (run, history) in enumerate(histories.items()):
        for index, name in enumerate(series):
            if rows := [row for row in history if name in row]:
                line: dict[str, object] = {"color": colour(place if several else index)}
                if several:  # the first run is wider, so that an equal curve does not hide it
                    line |= {"dash": _DASHES[index % len(_DASHES)], "width": 2 if place else 4}
                lines.append(
                    go.Scatter(
                        x=[row["step"] for row in rows],
                        y=[row[name] for row in rows],
                        name=plain(f"{run}: {name}" if several else name),
                        mode="lines+markers" if len(rows) < 15 else "lines",
                        line=line,
                        showlegend=True,
                    )
                )
    return chart(height, x="Step").add_traces(lines)


def differences_table(configs: Mapping[str, RunConfig]) -> pd.DataFrame:
    """A row for each thing in which the runs differ, and a column for each run."""
    columns = {
        run: {
            "Data": " + ".join(f"{record.name} ({record.photos:,} photos)" for record in config.data),
            "Started from": config.parent.name if config.parent else "scratch",
            "Seed": str(config.seed),
            "Noise in the data": str(config.noise or "none"),
            **{words_for(name).title: shown_value(value) for name, value in config.settings},
            words_for("learning_rate").title: shown_value(config.settings.used_rate(config.parent is not None)),
        }
        for run, config in configs.items()
    }
    table = pd.DataFrame(columns)
    return table[table.nunique(axis=1) > 1]
