"""When two files are one photo, and what follows for the splits."""

import io
import json
import os
import random

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps, PngImagePlugin

from eaan.data.assembly import inspection
from eaan.data.dataset import known_among
from eaan.data.photos import load_photo, save_figure
from eaan.data.reading import read_dataset
from eaan.errors import EaanError
from eaan.files import file_digest
from eaan.home import ASSETS

GALLERY = sorted((ASSETS / "gallery" / "images").iterdir())


def encoded(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def identities(photos):
    return set().union(*(photo.identities for photo in photos))


def splits(dataset):
    return {photo.id: photo.split for photo in dataset.photos}


@pytest.fixture(scope="module")
def scenes():
    return [load_photo(path).reduce(2) for path in GALLERY[:24:2]]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
def test_a_metadata_edit_keeps_splits_and_identities(make, kind):
    plain = [Image.new("RGB", (24, 16), (12 * n, 90, 40)) for n in range(20)]  # which have no look to go by
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x013B] = "The lab"
    text.add_text("Comment", "checked")
    edits = {"exif": exif, "comment": b"checked", "pnginfo": text, "dpi": (300, 300)}
    before = read_dataset(make({f"{n}.{kind}": encoded(image, kind) for n, image in enumerate(plain)}))
    after = read_dataset(make({f"{n}.{kind}": encoded(image, kind, **edits) for n, image in enumerate(plain)}))
    assert {p.digest for p in before.photos}.isdisjoint(p.digest for p in after.photos)
    assert splits(after) == splits(before) and after.duplicates == ()
    assert known_among(after.photos, identities(before.split("train"))) == [p.split == "train" for p in after.photos]


def test_a_few_more_photos_move_few_others(make):
    before = splits(read_dataset(make({f"{n}.jpg": n for n in range(100)})))
    after = splits(read_dataset(make({f"{n}.jpg": n for n in range(100, 103)})))
    assert sum(after[photo] != split for photo, split in before.items()) <= 6


def test_what_release_0_1_0_stored_finds_its_splits_again(make):
    photos = {f"{n}.bmp": encoded(Image.new("RGB", (4, 4), (20 * n, 0, 0)), "BMP") for n in range(10)}
    dataset = read_dataset(make(photos))
    released = "732ff83f89e37bb9c47f1a4f"
    assert dataset.fingerprint != released and dataset.as_stored([released]).fingerprint == released
    assert dataset.as_stored(["another"]) is dataset


def test_near_copies_share_a_split_and_are_listed(make, scenes):
    files = {f"train/{n}.png": encoded(scene, "PNG") for n, scene in enumerate(scenes)}
    files |= {"test/small.jpg": encoded(scenes[0].reduce(2), quality=50), "val/other.jpg": 1}
    files |= {"test/square.webp": encoded(scenes[1].resize((224, 224)), "WEBP")}
    dataset = read_dataset(make(files))
    assert dataset.duplicates == (("test/small.jpg", "train/0.png"), ("test/square.webp", "train/1.png"))
    assert len(dataset.split("test")) == 4


def test_near_copies_in_another_dataset_are_left_out(make, scenes):
    trained = read_dataset(make({f"{n}.jpg": encoded(scene) for n, scene in enumerate(scenes[:8])}))
    other = read_dataset(make({f"{n:02}.jpg": encoded(scene.reduce(2)) for n, scene in enumerate(scenes)}, "other"))
    stored = set(json.loads(json.dumps(sorted(identities(trained.photos)))))
    kept = other.without(stored, "train", "val", "test")
    assert [photo.id for photo in kept.photos] == ["08.jpg", "09.jpg", "10.jpg", "11.jpg"]


def test_plain_dark_and_drawn_photos_are_not_copies(make):
    images = [Image.new("RGB", (64, 48), (level, level, level + 1)) for level in (0, 2, 4, 128, 130, 250)]
    images += [Image.fromarray(np.random.default_rng(n).integers(0, 9, (48, 64, 3), np.uint8)) for n in range(6)]
    images += [Image.linear_gradient("L").point(lambda v, n=n: v * (1 - n / 50)).convert("RGB") for n in range(3)]
    for colour in ("red", "darkred", "blue", "green"):
        for shape in ("ellipse", "rectangle"):
            images.append(Image.new("RGB", (64, 64), "white"))
            getattr(ImageDraw.Draw(images[-1]), shape)((16, 16, 44, 44), colour)
    for n in range(6):
        images.append(Image.new("RGB", (224, 224), "white"))
        ImageDraw.Draw(images[-1]).text((20, 20), f"photo {n}", "black")
    assert read_dataset(make({f"{n}.png": encoded(image, "PNG") for n, image in enumerate(images)})).duplicates == ()


def test_a_slow_fade_does_not_chain_two_photos_into_one(make, scenes):
    first, last = (scene.resize((64, 64)) for scene in scenes[:2])
    dataset = read_dataset(make({f"{n}.png": encoded(Image.blend(first, last, n / 50), "PNG") for n in range(51)}))
    assert 1 < max(map(len, dataset.duplicates)) < 25


def invoice(number, _):
    page = Image.new("RGB", (210, 280), "white")
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, 150, 40), "navy")
    draw.rectangle((120, 220, 200, 260), "grey")
    draw.text((15, 90), f"Invoice {1000 + 37 * number}", "black")
    return page


def frame(number, scene):
    noise = np.random.default_rng(number).normal(0, 2, (scene.height, scene.width, 1))
    shot = Image.fromarray((np.asarray(scene) + noise).clip(0, 255).astype(np.uint8))
    ImageDraw.Draw(shot).ellipse((5 * number, 60, 5 * number + 6, 68), "red")
    return shot


@pytest.mark.parametrize("draw", [invoice, frame])
def test_photos_that_differ_only_in_detail_stay_different(make, scenes, draw):
    stated = {f"{n}.jpg": ("train", "train", "train", "val", "test")[n % 5] for n in range(20)}
    files = {name: encoded(draw(n, scenes[2])) for n, name in enumerate(stated)}
    dataset = read_dataset(make(files | {"t.csv": "file,split\n" + "\n".join(map(",".join, stated.items()))}))
    assert (splits(dataset), dataset.duplicates) == (stated, ())
    assert known_among(dataset.photos, identities(dataset.split("train"))) == [s == "train" for s in stated.values()]
    files |= {"copy.jpg": encoded(ImageOps.mirror(draw(7, scenes[2])).resize((180, 160)))}
    dataset = read_dataset(make(files, "without splits"))
    assert dataset.duplicates == (("7.jpg", "copy.jpg"),)
    counts = [f"{len(dataset.split(split))} to {split}" for split in ("train", "val", "test")]
    assert any(", ".join(counts) in note for note in dataset.notes) and len(dataset.split("train")) > 14


def test_what_release_0_2_0_stored_finds_its_splits_again(make):
    files = {}
    for n in range(12):
        page = invoice(0, None) if n < 10 else Image.new("RGB", (4, 4), (20 * n, 0, 0))
        page.paste("black", (20 + 10 * n, 150, 24 + 10 * n, 154))
        page.paste("white", (0, 80, 210, 110))  # its text, which depends on the font
        files[f"{n}.bmp"] = encoded(page, "BMP")
    dataset, released = read_dataset(make(files)), "f5b9c331b9ccda9bf16fe084"
    assert dataset.fingerprint != released and dataset.as_stored([released]).fingerprint == released


def test_mirrored_and_turned_copies_are_found_here_and_in_a_runs_record(make, scenes):
    originals = {f"train/{n}.jpg": encoded(scene) for n, scene in enumerate(scenes)}
    copies = {f"test/{turn}.jpg": encoded(scenes[turn].transpose(turn)) for turn in map(int, Image.Transpose)}
    both = read_dataset(make(originals | copies))
    assert both.duplicates == tuple((f"test/{n}.jpg", f"train/{n}.jpg") for n in range(7))
    trained = identities(read_dataset(make(originals, "originals")).photos)
    assert known_among(read_dataset(make(copies, "copies")).photos, trained) == [True] * 7


def test_a_picture_changes_with_its_orientation_and_not_with_its_rating(make, scenes):
    files = {"plain.jpg": encoded(scenes[0])}
    for name, tag in (("rated.jpg", 0x4746), ("turned.jpg", 0x0112)):
        exif = Image.Exif()
        exif[tag] = 3
        files[name] = encoded(scenes[0], exif=exif)
    plain, rated, turned = (photo.picture for photo in read_dataset(make(files)).photos)
    assert plain == rated != turned


def squares(make, *colours):
    """Files of one size and date."""
    root = make({f"{n}.bmp": encoded(Image.new("RGB", (8, 8), colour), "BMP") for n, colour in enumerate(colours)})
    for file in root.iterdir():
        os.utime(file, (1e9, 1e9))
    return root


def test_a_change_that_keeps_size_and_date_is_noticed(make):
    root = squares(make, "red", "blue")
    red, blue = (photo.digest for photo in read_dataset(root).photos)
    for old, new in (("0.bmp", "spare"), ("1.bmp", "0.bmp"), ("spare", "1.bmp")):
        (root / old).rename(root / new)
    assert [photo.digest for photo in read_dataset(root).photos] == [blue, red]
    assert read_dataset(squares(make, "green")).photos[0].digest == file_digest(root / "0.bmp")


def test_a_change_that_no_stamp_shows_fails_only_once(make, monkeypatch):
    monkeypatch.setattr(inspection, "stamp", lambda path: [1])
    read_dataset(squares(make, "red"))
    root = squares(make, "blue")
    with pytest.raises(EaanError, match="changed after the dataset was read"):
        inspection.decode_unchanged(read_dataset(root).photos[0])
    assert inspection.decode_unchanged(read_dataset(root).photos[0]).getpixel((0, 0)) == (0, 0, 255)


SCATTERED = random.Random(0).sample(range(1, 580_000), 6)


@pytest.mark.parametrize(
    ("names", "published"),
    [
        ([f"2024010{n}" for n in (1, 3, 4, 9)], False),
        ([f"{n}012024" for n in (11, 13, 14, 29)], False),
        ([f"2024010{n}_{n}0ab34cd56" for n in (1, 3, 4, 9)], False),
        ([1_704_067_200 + n for n in SCATTERED], False),
        ([f"{n:012}" for n in (0, 1, 2, 10_000, 10_001, 10_002)], False),
        ([5_000_000 + 40 * n for n in range(5)], False),
        ([f"cam{camera}/{n:012}" for camera in (1, 2) for n in SCATTERED], False),
        ([f"{n:012}" for n in SCATTERED], True),
        ([f"COCO_val2014_{n:012}" for n in range(1, 5)], True),
        ([1_000_092_795, 10_002_456, 1_000_268_201, 1_355_450_069], True),
        (["1355450069_c0675b0706"], True),
    ],
)
def test_only_published_ids_are_identities(make, names, published):
    dataset = read_dataset(make({f"{name}.jpg": seed for seed, name in enumerate(names)}))
    assert {any(":" in name for name in photo.identities) for photo in dataset.photos} == {published}


def test_the_shipped_runs_know_their_photos_by_id(make):
    trained = json.loads((ASSETS / "runs" / "vta" / "photos.json").read_text())["trained_on"]
    coco, flickr = ([int(name.split(":")[1]) for name in trained if name.startswith(s)][:9] for s in ("coco:", "fl"))
    names = [f"{n:012}" for n in coco] + flickr
    dataset = read_dataset(make({f"{name}.jpg": seed for seed, name in enumerate(names)}))
    assert known_among(dataset.photos, trained) == [True] * 18


def test_a_photo_that_lacks_memory_fails_alone_and_only_this_time(make, monkeypatch):
    root = make({"a.jpg": 1, "huge.png": encoded(Image.new("RGB", (300, 200)), "PNG")})
    with monkeypatch.context() as patch:
        patch.setattr(PngImagePlugin.PngImageFile, "load", lambda image: bytearray(2**60))
        (skip,) = read_dataset(root).skipped
    assert (skip.where, "needs more memory" in skip.reason) == ("huge.png", True)
    assert len(read_dataset(root).photos) == 2


def test_our_own_output_is_never_read_as_data(make, monkeypatch):
    root = make({f"{n}.jpg": n for n in range(4)} | {f"{n}.txt": f"photo {n}" for n in range(4)})
    clean = read_dataset(root)
    stored, table = '{\n "format": 1,\n "splits": {"train": ["0.jpg"]}}', "file,caption\n0.jpg,another"
    output = {"my-run/config.json": stored, "my-run/photos.json": stored, "my-run/history.jsonl": '{"step": 1}'}
    output |= {"study/study.json": stored, "study/t.csv": table}
    output |= {"home/uploads/one/1.jpg": 7, "old/cache/photos-1.sqlite": "", "old/downloads/set/2.jpg": 8}
    make(output)
    monkeypatch.setenv("EAAN_HOME", str(root / "home"))
    assert read_dataset(root) == clean
    save_figure(Image.new("RGB", (9, 9)), root / "figure.png")
    assert read_dataset(root).photos == clean.photos
