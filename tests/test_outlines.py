"""Outlines from arrays, and `segment` on a real run."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw
from threadpoolctl import threadpool_info

import eaan
from eaan.data.class_names import with_class_text
from eaan.data.reading import read_dataset
from eaan.experiments import grounding
from eaan.experiments.evaluation_set import Details, prepare_set
from eaan.experiments.methods import of_run
from eaan.home import ASSETS
from eaan.outlines.regions import evened
from eaan.outlines.sides import one_side
from eaan.outlines.tracing import at_size, bounding_box, outline_size, trace_outline
from eaan.workspace.runs import find_run
from tests.tiny_models import save_clip

IMAGES = ASSETS / "gallery" / "images"
RED = (200, 30, 30)


def triangle(corners):
    """A red triangle with a dark eye on green, a red speck beside it, and the triangle's true mask."""
    photo, true = Image.new("RGB", (600, 400), (60, 140, 70)), Image.new("1", (600, 400))
    ImageDraw.Draw(true).polygon(corners, fill=1)
    photo.paste(RED, mask=true)
    ImageDraw.Draw(photo).circle(np.mean(corners, axis=0).tolist(), 5, fill="black")
    ImageDraw.Draw(photo).circle((560, 40), 5, fill=RED)
    return photo, np.asarray(true)


def redness(view):
    """Logits on a coarse grid, as a model gives them."""
    red = (np.abs(np.asarray(view, int) - RED).max(-1) < 40).astype(np.float32)
    return 6 * np.asarray(Image.fromarray(red).resize((9, 9), Image.Resampling.BOX)) ** 0.5


def iou(first, second):
    return (first & second).sum() / (first | second).sum()


@pytest.mark.parametrize(
    ("corners", "looks"), [([(40, 380), (300, 20), (560, 360)], 1), ([(100, 300), (140, 230), (190, 310)], 2)]
)
def test_an_outline_follows_the_edges_and_a_small_thing_gets_a_second_look(corners, looks):
    photo, true = triangle(corners)
    views = []
    outline = at_size(trace_outline(photo, lambda view: views.append(view) or redness(view)), photo.size)
    assert iou(outline, true) > 0.9
    x, y = np.mean(corners, axis=0).astype(int)
    assert (outline[y, x], outline[40, 560], len(views)) == (True, False, looks)


def test_things_far_apart_get_a_second_look_each():
    (photo, first), (other, second) = (
        triangle([(20, 390), (60, 310), (120, 380)]),
        triangle([(480, 150), (520, 70), (590, 140)]),
    )
    photo.paste(other, mask=Image.fromarray(second))
    views = []
    outline = at_size(trace_outline(photo, lambda view: views.append(view) or redness(view)), photo.size)
    assert (len(views), iou(outline, first | second) > 0.8) == (3, True)


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (90, 400)])
def test_any_shape_is_outlined_and_a_flat_map_is_not(size):
    photo, peaked = Image.new("RGB", size), np.pad([[9.0]], 2)
    assert trace_outline(photo, lambda view: peaked).shape == outline_size(photo)[::-1]
    assert bounding_box(trace_outline(photo, lambda view: 0 * peaked)) is None


def test_left_and_right_are_told_apart_even_where_they_touch():
    left, right, bridge = np.zeros((3, 100, 200), bool)
    left[20:90, 10:50], right[10:90, 70:180], bridge[50:60, 50:70] = True, True, True
    for both in (left | right, left | bridge | right):
        assert iou(one_side(both, "left"), left) > 0.9
        assert iou(one_side(both, "right"), right) > 0.9
    right[10:15, 30:70] = True  # its head leans over the other
    assert iou(one_side(left | bridge | right, "left"), left) > 0.9
    assert one_side(left | bridge | right, "right")[12, 35]
    assert np.array_equal(one_side(left, "left"), left)  # one thing, on that side of the photo


def test_segment_gives_masks_of_the_upright_photo_at_its_full_size():
    model, giraffes = eaan.load(), Image.open(IMAGES / "two-giraffes.webp").convert("RGB")
    left, right, absent = model.segment(giraffes, ["the left giraffe", "the giraffe on the right", "a tractor"])
    assert left.shape == giraffes.size[::-1]
    assert (left.dtype, absent.any()) == (bool, False)
    assert min(left.mean(), right.mean()) > 0.02
    assert np.nonzero(left)[1].mean() < np.nonzero(right)[1].mean() - 0.1 * giraffes.width

    large, exif = giraffes.resize((5 * giraffes.width, 5 * giraffes.height)), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    large.transpose(Image.Transpose.ROTATE_90).save(file := io.BytesIO(), "JPEG", exif=exif)
    (turned,) = model.segment(file.getvalue(), "the left giraffe")
    assert turned.shape == large.size[::-1]
    assert iou(turned[2::5, 2::5], left) > 0.7


def test_phrases_are_outlined_together_as_they_are_alone_and_on_one_blas_thread(monkeypatch):
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def counted(*arguments):
        during.update(blas_threads())
        return evened(*arguments)

    model, file, during = eaan.load(), IMAGES / "two-giraffes.webp", set()
    before = blas_threads()
    monkeypatch.setattr("eaan.outlines.regions.evened", counted)
    with Image.open(file) as photo:
        phrases = model.outlined(photo, model.explain(file, "The left giraffe and the right giraffe")).phrases
        assert (len(phrases), during, blas_threads()) == (2, {1}, before)
        assert all(np.array_equal(phrase.outline, model.outline(photo, phrase.text)) for phrase in phrases)


def test_iou_is_scored_where_there_are_masks_and_what_is_not_found_counts_as_nothing(tmp_path):
    images, annotations = [], []
    for number, name in enumerate(("espresso", "golden-retriever", "sushi"), 1):
        Image.open(IMAGES / f"{name}.webp").resize((200, 100)).save(tmp_path / f"{name}.png")
        images.append({"id": number, "file_name": f"{name}.png", "width": 200, "height": 100})
        for category, side in ((1, 100), (2, 4)):  # the second is too small to count
            square = {"bbox": [0, 0, side, side], "segmentation": [[0, 0, side, 0, side, side, 0, side]]}
            annotations.append({"id": len(annotations), "image_id": number, "category_id": category, **square})
    categories = [{"id": 1, "name": "dog"}, {"id": 2, "name": "fly"}]
    coco = {"images": images, "annotations": annotations, "categories": categories}
    (tmp_path / "instances_test.json").write_text(json.dumps(coco))
    dataset = with_class_text(read_dataset(tmp_path))
    test_set = prepare_set(replace(dataset, photos=tuple(replace(one, split="test") for one in dataset.photos)), set())

    method = replace(
        of_run(find_run("vta-wgan")),
        outline=lambda photo, text: np.ones((256, 512), bool),
        presence=lambda photos, texts, chosen: [np.full(len(own), row) for row, own in enumerate(chosen)],
        threshold=0.5,
    )
    scores = grounding.outlines(method, test_set, Details())
    assert [scores[name][0] for name in ("IoU, found or not", "IoU")] == pytest.approx([50, 100 / 3], abs=0.6)


def test_a_pretrained_model_alone_is_outlined_too(tmp_path, home):
    model = eaan.load(f"hf:{save_clip(tmp_path / 'clip')}")
    found = model.explain(IMAGES / "espresso.webp", "a cup")
    assert model.segment(np.zeros((30, 40, 3)), ["a cup", "the left cup"]).shape == (2, 30, 40)
    assert (found.reading, found.save(tmp_path / "figure.png").exists()) == ("No reading", True)
    assert model.name_place(IMAGES / "espresso.webp", 1, 0)
