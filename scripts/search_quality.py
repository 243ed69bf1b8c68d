"""`python -m scripts.search_quality GALLERY ... [--run NAME]`: the figures of docs/search.md.

A gallery needs captions and labels. Its labels stand for what each photo shows.
"""

import argparse
from dataclasses import replace

import numpy as np

from eaan.data.captions import content_words
from eaan.explore import misfits, searching
from eaan.explore.gallery import Embedded, find_gallery, open_embedded
from eaan.inference import Model
from eaan.metrics.retrieval import unit
from eaan.workspace.runs import find_run

WORDS, PLANTED, SHOWN, TRIALS = 60, 10, 16, 10


def word_finds_caption(model: Model, embedded: Embedded) -> float:
    said = [content_words(caption) for caption in embedded.gallery.table["caption"]]
    words = np.random.default_rng(0).permutation(sorted(set().union(*said)))[:WORDS]
    everything = embedded.gallery.with_labels([])
    answers = [searching.search(model, embedded, None, str(word), 1, everything, in_captions=True) for word in words]
    return float(np.mean([word in said[one.ranking.hits[0].row] for word, one in zip(words, answers, strict=True)]))


def nothing_close(model: Model, embedded: Embedded) -> tuple[float, float]:
    """How often it is said for a label whose first result is right, and for one whose photos are taken away."""
    present, absent = [], []
    for label in embedded.gallery.labels:
        has = embedded.gallery.with_labels([label])
        every, without = (
            searching.search(model, embedded, None, label, 12, some).ranking for some in (has | True, ~has)
        )
        if has[every.hits[0].row]:
            present.append(every.nothing_close)
        absent.append(without.nothing_close)
    return float(np.mean(present)), float(np.mean(absent))


def planted_caught(embedded: Embedded, seed: int) -> tuple[float, float]:
    """Ten photos get a label, and a later caption, of a photo that shares no label with them."""
    random, gallery = np.random.default_rng(seed), replace(embedded.gallery)
    labels = gallery.table["labels"].map(list).tolist()
    usable = np.flatnonzero(embedded.captioned & np.array([bool(some) for some in labels]))
    rows = random.choice(usable, PLANTED, replace=False)
    donors = [random.choice([other for other in usable if not set(labels[row]) & set(labels[other])]) for row in rows]
    later, fits, places = gallery.table["later"].tolist(), embedded.later_fit.copy(), embedded.later_place.copy()
    for row, donor in zip(rows, donors, strict=True):
        labels[row] = [random.choice(gallery.table["labels"][donor]), *labels[row][1:]]
        later[row], places[row] = [gallery.table["caption"][donor]], 0
        fits[row] = unit(embedded.query("photo", row).vector) @ unit(embedded.query("text", donor).vector)
    gallery.table["labels"], gallery.table["later"] = labels, later
    planted = replace(embedded, gallery=gallery, later_fit=fits, later_place=places)
    by_label, by_caption = (worst(planted).index[:SHOWN] for worst in (misfits.worst_labels, misfits.worst_captions))
    return float(np.isin(rows, by_label).mean()), float(np.isin(rows, by_caption).mean())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("galleries", nargs="+")
    parser.add_argument("--run", default="default")
    options = parser.parse_args()
    loaded = Model(find_run(options.run))
    print("| Gallery | Word's caption | Nothing close: present | Absent | Wrong labels | Wrong later captions |")
    for name in options.galleries:
        opened = open_embedded(find_gallery(name), loaded.run)
        caught = np.mean([planted_caught(opened, seed) for seed in range(TRIALS)], axis=0)
        shares = [word_finds_caption(loaded, opened), *nothing_close(loaded, opened), *caught]
        print(f"| {name} | " + " | ".join(f"{100 * share:.0f}" for share in shares) + " |", flush=True)
