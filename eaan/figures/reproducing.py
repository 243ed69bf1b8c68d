"""Commands that make results, studies and the user's runs again, in new folders."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

from eaan.figures.lineage import ancestry
from eaan.model.variants import VARIANTS, variant_settings
from eaan.workspace import registry
from eaan.workspace.datasets import list_datasets
from eaan.workspace.method_table import VECTOR_SUFFIXES
from eaan.workspace.names import slug
from eaan.workspace.results import FROM_PYTHON, Results
from eaan.workspace.runs import Run
from eaan.workspace.studies import Study

_COMMANDS = {"evaluation": "evaluate", "robustness": "robustness"}  # that need only data and runs
_RUN_OPTIONS = ("--run", "--reference")  # in the order of their rows


def commands(results: Mapping[str, Results], studies: Mapping[str, Study], known: Mapping[str, Run]) -> list[str]:
    """`known` holds the workspace's runs by their digests."""
    lines = [line for name, one in results.items() for line in _of_results(name, one, known)]
    lines += [_again(shlex.split(study.made_by.command), name, []) for name, study in studies.items()]
    files = dict.fromkeys(word.partition("DATA/")[2] for line in lines for word in shlex.split(line) if "DATA/" in word)
    if files:
        names = " ".join(", ".join(files).split())  # on one line, so that it stays a comment
        lines.insert(0, f"# DATA is a folder, or a link to one, that holds {names}")
    return list(dict.fromkeys(lines))


def _of_results(name: str, results: Results, known: Mapping[str, Run]) -> Iterator[str]:
    rows = [row for row in results.rows if row.method == "run"]
    runs = [known.get(row.weights[0]) for row in rows]
    names = [_name_in_commands(run) if run else row.name for row, run in zip(rows, runs, strict=True)]
    if missing := [slug(row.name) for row, run in zip(rows, runs, strict=True) if not run]:
        yield f"# Train these first, since they are not in this workspace: {', '.join(missing)}"
    for made in results.made_by:
        words = shlex.split(made.command)
        if made.command == FROM_PYTHON and results.kind in _COMMANDS:
            words = ["eaan", _COMMANDS[results.kind], *(_dataset(test.name, []) for test in results.test_sets)]
            words += [word for run in names for word in ("--run", run)]
            yield f"# {slug(name)} was made from Python, which recorded no other options"
        for run in filter(None, runs):
            yield from (_training(one, known, words) for one in reversed(list(ancestry(run, known))) if _is_own(one))
        yield _again(words, name, names)


def _again(words: Sequence[str], name: str, runs: Sequence[str]) -> str:
    """A stored command names no local path, and its own folder is in use."""
    if words[0] != "eaan":
        return f"# {slug(name)} was made from Python"
    typed = dict.fromkeys(word for option in _RUN_OPTIONS for before, word in pairwise(words) if before == option)
    renamed = dict(zip((word for word in typed if not word.lower().endswith(VECTOR_SUFFIXES)), runs, strict=False))
    kept = [
        renamed.get(word, word) if before in _RUN_OPTIONS else word
        for before, word in pairwise(words[1:])
        if "--out" not in (before, word) and word != "--overwrite"
    ]
    return shlex.join([*words[:2], "--out", _new_folder(name), *kept])


def _new_folder(name: str) -> str:
    return f"{slug(name)}-again"


def _is_own(run: Run) -> bool:
    """Whether the user trained it, so that it is trained again."""
    trained = run.config.variant in VARIANTS and run.summary.ending != "was not trained"
    return trained and not registry.is_built_in(run.folder)


def _name_in_commands(run: Run) -> str:
    if not run.config.trained:
        return _typed(run.config.settings.anchor)
    return f"./{_new_folder(run.name)}" if _is_own(run) else run.name


def _dataset(name: str, typed: Sequence[str]) -> str:
    """As the user's other command gave it, or by its saved name."""
    saved = {path.name.partition(".")[0]: title for title, path in list_datasets().items()}
    given = [word for before, word in pairwise(typed[1:]) if Path(word).stem == name and not re.match(r"--\w", before)]
    return given[0] if given else saved.get(name, f"DATA/{name}")


def _training(run: Run, known: Mapping[str, Run], typed: Sequence[str]) -> str:
    config = run.config
    words = ["eaan", "train", "--out", _new_folder(run.name), *(_dataset(one.name, typed) for one in config.data)]
    if config.parent:
        parent = known.get(config.parent.digest)
        words += ["--from", _name_in_commands(parent) if parent else config.parent.name]
    words += ["--variant", config.variant, "--seed", str(config.seed)]
    usual = variant_settings(config.variant)
    for setting, value in config.settings:
        if value != getattr(usual, setting):
            words += ["--set", f"{setting}={_typed(value)}"]
    return shlex.join(words)


def _typed(value: object) -> str:
    """As `--set` reads it, and without a local path."""
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return "null" if value is None else re.sub(r":(/|\w:\\)(.*[/\\])?", ":DATA/", str(value))
