"""Results files, and the examples that an evaluation keeps beside them."""

import json
import re
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

Json = dict[str, Any]
OLD_KEY = "0.2.0:"  # marks a row's key that was a digest of code: `migrations.ablations` replaces it

_FORMAT_1_DEFAULT = "595a42d4713c4be855e0bd23"  # its weights' digest
_FORMAT_1_TITLES = {r" \(default\)": "", r"^Default\b": "VTA+WGAN", "on SigLIP$": "on SigLIP 1", "^Less ": "Without "}
_FORMAT_1_POINTING = "Here a peak in an outer region counted at the photo's edge, which lowers pointing."
_FORMAT_1_LIMITS = {  # by an expression for the row's group and name
    "published|AAN$": "Here the published recipe's critic did not learn, and it saw half as many pairs as ours.",
    "Without alignment$": "Here “Without alignment” also drops the start from CCA.",
    "Without open fusion$": "Here “Without open fusion” also drops the warm start.",
    "^Baselines (?!VTA)": "Here the baselines had short fits, on grids of four settings.",
    "^Robustness": "Here contrast was blended towards grey, and not towards each channel's mean.",
}

_OTHER_UNSEEN = ("shot noise", "impulse noise", "jpeg", "contrast", "pixelation", "occlusion", "typos", "camera junk")

# Format 2 knew experiments and rows by these titles.
_EXPERIMENTS = {
    "Table IV": "table4",
    "Table IV, published recipe": "table4-published",
    "The published recipe and its inputs": "published-inputs",
    "Table IV, corrupted": "table4-corrupted",
    "Table IV, published recipe, corrupted": "table4-published-corrupted",
    "Branches and repairs": "repairs",
    "Baselines": "baselines",
    "Controls": "controls",
    "SigLIP": "siglip-1",
    "SigLIP 2": "siglip",
    "Sweep of d": "sweep-dim",
    "Sweep of σ": "sweep-sigma",
    "Sweep of λ": "sweep-l2",
    "Tuning the published recipe": "tuning",
    "Against damage, on validation data": "damage",
    "The default's doubt, on validation data": "doubt",
    "The survey's families": "survey",
    "Methods": "named",
    "Noise of deviation 10": "noise-10",
    "Noise of deviation 50": "noise-50",
    "Runs": "runs",
    "Our parts, one at a time": "parts",
    "Robustness": "robustness",
}
_METHODS = {
    "Default": "default",
    "SM": "sm",
    "VTA": "vta",
    "VTA+GAN": "vta-gan",
    "VTA+WGAN": "vta-wgan",
    "VTA+WGAN, attention off": "attention-off",
    "VTA+WGAN, tuned alike": "tuned-alike",
    "VTA+WGAN, same sample": "vta-wgan-on-a-sample",
    "VTA+WGAN on SigLIP 1": "siglip",
    "VTA+WGAN (as published)": "as-published",
    "VTA+WGAN (as published, hand-set)": "published-hand-set",
    "SM (as published)": "published-sm",
    "VTA (as published)": "published-vta",
    "VTA+GAN (as published)": "published-vta-gan",
    "AAN": "aan",
    "Visual branch alone": "regions-only",
    "Textual branch alone": "words-only",
    "Without symmetric attention": "asymmetric",
    "Without the attention losses": "no-attention-loss",
    "Without cosine logits": "gated-attention",
    "Without open fusion": "closed-fusion",
    "Without reconstruction": "no-reconstruction",
    "Without alignment": "no-alignment",
    "Without the warm start": "cold-start",
    "Without corrupted views": "no-corrupted-views",
    "Trusting fusion": "trusting-fusion",
    "Critic of damage": "damage-critic",
    "Additive fusion": "additive",
    "Tensor fusion": "tensor",
    "Compact bilinear pooling": "bilinear",
    "Keyless attention": "keyless",
    "Default, on a sample": "default-on-a-sample",
    "Default, without doubt": "default-without-doubt",
    "Hand-set genes": "hand-set-genes",
    "The critic by SGD, as in equation 21": "critic-by-sgd",
    "Learning rate 0.03": "learning-rate:0.03",
    "Learning rate 0.3": "learning-rate:0.3",
    "+ one small space": "small-space",
    "+ crowding": "crowding",
    "+ the vocabulary": "vocabulary",
    "+ centre prior": "centre-prior",
    "+ regions that look alike": "alike-regions",
    "+ the learned branch": "learned-branch",
    "Bimodal-AE": "bimodal-ae",
    "M-DBM": "m-dbm",
    "Corr-AE": "corr-ae",
    "DCCA": "dcca",
    "DSPN": "dspn",
    "CMDN": "cmdn",
    "DCCAE": "dccae",
    "Cross-modal GAN": "cross-modal-gan",
    "Region-word alignment": "region-word-alignment",
    "Attending caption decoder": "caption-decoder",
    "Linear CCA": "linear-cca",
    "SigLIP 2 alone": "pretrained:SigLIP 2",
    "Photo features": "photo-features",
    "Text features": "text-features",
    "Concatenated features": "concatenated",
    "Mean region and mean word": "mean-parts",
    "Warm start alone": "warm-start",
    "Untrained network": "untrained",
    "The published network, untrained": "published-untrained",
}


def results_from_format_1(results: Json, path: Path) -> Json:
    """There, "default" meant what is now `vta-wgan`, two runs could share a name, and some rows had faults."""
    runs: Counter[str] = Counter()
    for row in results["rows"]:
        if results["kind"] in ("ablation", "noisy data"):
            for old, new in _FORMAT_1_TITLES.items():
                row["name"] = re.sub(old, new, row["name"])
        elif row["weights"]:
            name = "vta-wgan" if (row["name"], row["weights"]) == ("default", [_FORMAT_1_DEFAULT]) else row["name"]
            runs[name] += 1
            row["name"] = f"{name} ({runs[name]})" if runs[name] > 1 else name
            row["control"] = "Concatenated features"
        titles = f"{row['group']} {row['name']}"
        row["limits"] = [limit for rows, limit in _FORMAT_1_LIMITS.items() if re.search(rows, titles)]
        if any("pointing" in scores for scores in row["scores"].values()):
            row["limits"].append(_FORMAT_1_POINTING)
        row["about"] = re.sub(r"^default, trained", "vta-wgan, trained", row["about"])
        row["about"] = re.sub(r"^The default\b", "VTA+WGAN", row["about"])
    for made in results["made_by"]:
        made["command"] = re.sub(r"--run default\b(?![-/.])", "--run vta-wgan", made["command"])
    return results


def results_from_format_2(results: Json, path: Path) -> Json:
    """Rows and experiments get ids, and the mean over unseen corruptions is split in two."""
    for row in results["rows"]:
        row["experiment"], row["id"] = _EXPERIMENTS[row["group"]], _row_id(row)
        row["control_id"] = _method_id(row["control"]) if row.get("control") else ""
        row["recipes"] = [OLD_KEY + recipe for recipe in row.get("recipes", [])]
        if row["id"].startswith("run:"):
            row["variant"] = row["about"].partition(", trained on")[0]
        for scores in row["scores"].values():
            if "pair/mean, unseen" in scores:
                scores |= _wrong_captions_apart(scores)
    return results


def outcomes_from_format_1(outcomes: Json, path: Path) -> Json:
    """Each method's examples stood under its row's title. Only a run's title could be any text."""
    rows = json.loads(path.with_name("results.json").read_bytes())["rows"]
    ids = {row["name"]: _row_id(row) for row in rows}
    for test_set in outcomes["test_sets"].values():
        test_set["methods"] = {ids[name]: cases for name, cases in test_set["methods"].items()}
    return outcomes


def _wrong_captions_apart(scores: Json) -> Json:
    """Both means are exact. No draws were kept for the wrong captions, so their error is bounded by the points' own."""
    together = scores["pair/mean, unseen"]
    points = {key: score for key, score in scores.items() if re.fullmatch(r"pair/.+/\d", key)}
    wrong = [score for key, score in points.items() if key.startswith("pair/wrong caption/")]
    others = [score for key, score in points.items() if key.split("/")[1] in _OTHER_UNSEEN]
    if not wrong:
        return {"pair/mean, other unseen": together}
    if not others:
        return {"pair/mean, wrong caption": together}

    def mean(some: list[Json]) -> Json:
        value, error = (round(fmean(score[key] for score in some), 3) for key in ("value", "sampling_error"))
        return {"value": value, "seeds": [value], "sampling_error": error}

    alone, share = mean(wrong), len(wrong) / len(others)
    draws = [round((1 + share) * draw - share * alone["value"], 2) for draw in together["draws"]]
    error = alone["sampling_error"]
    return {
        "pair/mean, wrong caption": alone | {"draws": [alone["value"]] * len(draws), "unpaired_error": error},
        "pair/mean, other unseen": mean(others) | {"draws": draws, "unpaired_error": round(share * error, 3)},
    }


def _row_id(row: Json) -> str:
    name, group = row["name"], row["group"]
    if group in ("Runs", "Robustness") and row["weights"]:
        return f"run:{name}"
    if group.startswith("Sweep"):
        return "vta-wgan"
    if group == "Methods" and name.lower().endswith((".py", ".npz", ".parquet")):
        return f"fusion:{name}" if name.endswith(".py") else f"vectors:{name}"
    if group == "The survey's families":
        name = name.rpartition(": ")[2]
    return _method_id(name.removesuffix(", corrupted"))


def _method_id(title: str) -> str:
    if encoders := re.fullmatch(r"Concatenated features \((.+)\)", title):
        return f"concatenated:{encoders[1]}"
    return _METHODS.get(title, f"other:{title}")


RESULTS_MIGRATIONS = {1: results_from_format_1, 2: results_from_format_2}
OUTCOMES_MIGRATIONS = {1: outcomes_from_format_1}
