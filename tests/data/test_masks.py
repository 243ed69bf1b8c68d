"""COCO's masks, in each encoding, on the upright photo."""

import io
import json

import numpy as np
import pytest
from PIL import Image

from eaan.data.masks import decode_masks
from eaan.data.reading import read_dataset

CORNER = np.zeros((4, 6), bool)  # the top left 3 x 2 pixels of a photo of 6 x 4
CORNER[:2, :3] = True
POLYGON = [0, 0, 3, 0, 3, 2, 0, 2]
ENCODINGS = {
    "polygons": [[1, 1, 2, 2], POLYGON],
    "one polygon, as text": list(map(str, POLYGON)),
    "runs": {"size": [4, 6], "counts": [0, 2, 2, 2, 2, 2, 14]},
    "compressed runs": {"size": [4, 6], "counts": "022000<"},
}


def read(make, *segmentations, orientation=1):
    exif, photo = Image.Exif(), io.BytesIO()
    exif[0x0112] = orientation
    Image.new("RGB", (6, 4)).save(photo, "JPEG", exif=exif)
    document = {
        "images": [{"id": 1, "file_name": "a.jpg", "width": 6, "height": 4}],
        "categories": [{"id": 1, "name": "dog"}],
        "annotations": [
            {"image_id": 1, "category_id": 1, "bbox": [0, 0, 3, 2], "segmentation": one} for one in segmentations
        ],
    }
    dataset = read_dataset(make({"a.jpg": photo.getvalue(), "instances.json": json.dumps(document)}))
    return dataset, dataset.photos[0].phrases[0].masks


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_mask_lies_on_the_upright_photo_at_any_size(make, encoding):
    dataset, masks = read(make, ENCODINGS[encoding])
    assert (decode_masks(masks, (6, 4)) == CORNER).all()
    assert (decode_masks(masks, (12, 8)) == CORNER.repeat(2, 0).repeat(2, 1)).all()
    assert dataset.fingerprint == read(make, [])[0].fingerprint
    _, masks = read(make, ENCODINGS[encoding], orientation=6)
    assert (decode_masks(masks, (4, 6)) == np.rot90(CORNER, -1)).all()


def test_a_phrase_covers_all_its_objects_or_has_no_mask(make):
    _, masks = read(make, ENCODINGS["runs"], [[3, 2, 6, 2, 6, 4, 3, 4]])
    assert (decode_masks(masks, (6, 4)) == CORNER | CORNER[::-1, ::-1]).all()
    assert read(make, ENCODINGS["runs"], [])[1] == ()


@pytest.mark.parametrize(
    "damaged", [[[0, 0, 3]], [["a"] * 6], 7, {"size": [4, 6], "counts": [1, 2]}, {"size": [4, 6], "counts": "0o"}]
)
def test_a_damaged_mask_is_listed_and_its_box_is_kept(make, damaged):
    dataset, masks = read(make, damaged)
    assert masks == () and "Its mask was left out" in dataset.skipped[0].reason
