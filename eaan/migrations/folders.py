"""What releases 0.1.0 and 0.2.0 wrote in a folder. They kept no manifest, so their files are known by name."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class Layout(NamedTuple):
    proof: str  # a JSON file that shows the folder to be ours; empty where the names are proof enough
    files: str  # an expression for the files' paths inside the folder
    parts: dict[str, str]  # an expression for folders inside, and their kind


_LAYOUTS = {
    "run": Layout(
        "config.json",
        r"(config|photos|calibration)\.json|fusion-[0-9a-f]{24}\.py|history\.jsonl|(weights|checkpoint)\.safetensors",
        {},
    ),
    "gallery": Layout("", r"(gallery|checked)\.json|[0-9a-f]{12}(\.parquet|-\w+\.(safetensors|\w+\.faiss))", {}),
    "study": Layout(
        "study.json",
        r"(study|comparison)\.json|journal\.log",
        {r"winners/\d+|trials/[0-9a-f]{24}": "run", r"random-search-\d+": "study"},
    ),
    "results": Layout("results.json", r"(results|outcomes)\.json", {}),
    "ablation": Layout(
        "setup.json",
        r"(setup|results)\.json|units/(choice-)?[0-9a-f]{24}\.json",
        {r"(runs|scratch)/.+-[0-9a-f]{6}-seed\d+": "run"},
    ),
    "cache": Layout(
        "",
        r"(photos-\d\.sqlite|features/.+-[0-9a-f]{12}/(values\.f16|index\.sqlite))(-journal)?",
        {"built-in-gallery": "gallery"},
    ),
}
_DEPTHS = {"study": 2, "ablation": 2, "cache": 3}
_TEMPORARY = r"(^|(?<=/))\.[0-9a-f]{32}\."  # before the name of a file that a kill cut short
JOURNAL = "journal.log"  # the one file that changes in place


def written(folder: Path, kind: str, mark: str) -> list[tuple[str, str]]:
    """A manifest's lines: each file with `mark`, and each inner folder with its kind."""
    if kind in ("upload", "download", "unpacked"):
        return [(file.relative_to(folder).as_posix(), mark) for file in _copied(folder)]
    if kind not in _LAYOUTS or (kind == "results" and _is_stored(folder / "setup.json")):
        return []
    proof, files, parts = _LAYOUTS[kind]
    if proof and not _is_stored(folder / proof):
        return []
    lines = []
    for depth in range(1, _DEPTHS.get(kind, 1) + 1):
        for path in folder.glob("/".join("*" * depth)):
            name = path.relative_to(folder).as_posix()
            if path.is_dir():
                lines += [(name, f"{inner}/") for pattern, inner in parts.items() if re.fullmatch(pattern, name)]
            elif re.fullmatch(rf"{files}|\.lock", re.sub(_TEMPORARY, "", name)) and path.is_file():
                lines.append((name, mark))
    if kind == "results":  # which may lie among the user's own files
        return [line for line in lines if _is_stored(folder / line[0])]
    return lines


def _is_stored(file: Path) -> bool:
    with suppress(OSError), file.open("rb") as opened:
        return bool(re.match(rb'\{\s*"format":\s*\d+[,}]', opened.read(40)))
    return False


def _copied(folder: Path) -> list[Path]:
    """The files that are no newer than the last one that we wrote. A doubtful file is left to the user."""
    from eaan.data.photos import is_photo  # the data package writes files, and so imports this module

    stats = {file: file.stat() for file in folder.rglob("*") if file.is_file()}
    last = [stat for file, stat in stats.items() if file.name in (".eaan-origin.json", ".unpacked-1")]
    last = last or [stat for file, stat in stats.items() if is_photo(file.name)]
    written = max((stat.st_mtime_ns for stat in last), default=0)
    placed = max((stat.st_ctime_ns for stat in last), default=0)  # a table that is moved in keeps its older date
    older = [file for file, stat in stats.items() if stat.st_mtime_ns <= written or file == folder / ".lock"]
    return [file for file in older if is_photo(file.name) or file.name[0] == "." or stats[file].st_ctime_ns <= placed]
