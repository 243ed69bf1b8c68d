"""Studies and their comparisons."""

from pathlib import Path
from typing import Any

from eaan.migrations.settings import SWITCHES, settings_from_format_1


def _naming_its_genes(raw: dict[str, Any], path: Path) -> dict[str, Any]:
    """With a command that still makes it: the paper's genes were then the default."""
    command = raw["made_by"]["command"].replace("eaan evolve", "eaan evolve --genes paper", 1)
    return raw | {"made_by": raw["made_by"] | {"command": command}}


def _study_from_1(raw: dict[str, Any], path: Path) -> dict[str, Any]:
    """The variant "default" was today's "vta-wgan"."""
    variant = "vta-wgan" if raw["variant"] == "default" else raw["variant"]
    return _naming_its_genes(raw, path) | {"variant": variant, "settings": settings_from_format_1(raw["settings"])}


def _study_from_2(raw: dict[str, Any], path: Path) -> dict[str, Any]:
    """A switch of format 1 could still be a gene, as a range from 0 to 1."""
    genes = {}
    for name, gene in raw["genes"].items():
        if name in SWITCHES:
            setting, on, off = SWITCHES[name]
            genes[setting] = {"choices": [off, on]}
        else:
            genes[name] = gene
    return {key: value for key, value in raw.items() if key != "begun_as_default"} | {"genes": genes}


def _comparison_from_2(raw: dict[str, Any], path: Path) -> dict[str, Any]:
    """It has no scores on test photos, and none can be made up."""
    return raw | {"genes": {name: settings_from_format_1(genome) for name, genome in raw["genes"].items()}}


def migrated_individual(record: dict[str, Any]) -> dict[str, Any]:
    """The journal is only appended to, so its old lines stay when a resumed study is written in today's format."""
    return record | {"genes": settings_from_format_1(record["genes"])}


STUDY_MIGRATIONS = {1: _study_from_1, 2: _study_from_2}
COMPARISON_MIGRATIONS = {1: _naming_its_genes, 2: _comparison_from_2}
