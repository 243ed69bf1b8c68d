import csv
import io
import json
import uuid

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eaan.data.captions import clean_caption
from eaan.data.reading import read_dataset


def seeded(examples):
    return settings(
        derandomize=True,
        database=None,
        deadline=None,
        max_examples=examples,
        suppress_health_check=list(HealthCheck),  # the fixtures only make new folders
    )


@pytest.fixture
def read(make):
    return lambda files: read_dataset(make(files, uuid.uuid4().hex))


captions = (
    st.text(st.sampled_from(",;|\t\"' #\n") | st.characters(codec="utf-8"), max_size=20)
    | st.sampled_from(["NA", "007", "null", "1e5", "=1+1", "caption", "see b.jpg"])
).filter(lambda text: clean_caption(text) and not text.strip().startswith("["))
rows = st.lists(st.tuples(st.sampled_from(["a.jpg", "b.jpg", "c d.jpg"]), captions), min_size=1, max_size=6)
PHOTOS = {"a.jpg": 1, "b.jpg": 2, "c d.jpg": 3}


def assert_holds(dataset, rows):
    expected = {}
    for name, text in rows:
        expected[name] = (*expected.get(name, ()), clean_caption(text))
    assert {photo.id: photo.captions for photo in dataset.photos} == expected
    assert {skip.where for skip in dataset.skipped} == PHOTOS.keys() - expected.keys()


@seeded(100)
@given(
    rows,
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "\ufeff", "My photos\r\n\r\n"]),
    st.sampled_from([1, -1]),
)
def test_any_csv_dialect_gives_back_its_captions(read, rows, separator, quoting, opening, order):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows(row[::order] for row in [("File name", "Caption"), *rows])
    assert_holds(read(PHOTOS | {"t.csv": opening + text.getvalue()}), rows)


@seeded(30)
@given(rows)
def test_json_lines_coco_and_flickr_give_back_their_captions(read, rows):
    lines = (json.dumps({"file_name": name, "text": text}, ensure_ascii=False) for name, text in rows)
    coco = {
        "images": [{"id": name, "file_name": name} for name in dict(rows)],
        "annotations": [{"image_id": name, "caption": text} for name, text in rows],
    }
    tokens = (f"{name}#{n}\t{' '.join(text.split())}" for n, (name, text) in enumerate(rows))
    for file in [{"t.jsonl": "\n".join(lines)}, {"t.json": json.dumps(coco)}, {"t.token": "\n".join(tokens)}]:
        assert_holds(read(PHOTOS | file), rows)


@seeded(20)
@given(st.lists(st.integers(0, 14), min_size=1, max_size=20), st.randoms(use_true_random=False))
def test_splits_follow_the_content_and_not_names_order_or_copies(read, seeds, random):
    first = read({f"{n}.jpg": seed for n, seed in enumerate(seeds)})
    distinct = random.sample(sorted(set(seeds)), len(set(seeds)))
    second = read({f"other/{n}.JPG": seed for n, seed in enumerate(distinct)})
    assert {(p.digest, p.split) for p in first.photos} == {(p.digest, p.split) for p in second.photos}
    assert len({photo.split for photo in first.photos}) == (3 if len(distinct) >= 3 else 1)
