"""Any input gives a dataset or an `EaanError`. For a longer search: EAAN_FUZZ_SECONDS=60 pytest -s THIS_FILE"""

import io
import json
import os
import random
import re
import shutil
import tarfile
import time
import zipfile
from itertools import chain, count

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image

from eaan.data.archive import store_upload
from eaan.data.check import summarise
from eaan.data.masks import decode_masks
from eaan.data.reading import read_dataset
from eaan.errors import EaanError

SECONDS = float(os.environ.get("EAAN_FUZZ_SECONDS", 0))  # of CPU time for each parser
CASES = 25  # at least
ONCE_FAILED = {"JSON": [851], "workbook": [530], "COCO": [532, 821], "tar": [102824], "photo": [100235]}  # seeds
ODD_VALUES = [None, True, -1, 0, 1.5, 1e308, 10**400, float("nan"), "", " ", "\0", "\ud800", "..", "a.jpg", [], {}]
ODD_VALUES += [[[]], [None], [{}], {"": {}}, ["a.jpg", 1], "x" * 30_000]
ODD_BYTES = [b"", b"\0", b"\xff", b"\xff" * 4, b"9" * 5000, b"x" * 132_000, b"[" * 2000, b" " * 5000]
ODD_BYTES += "\n \r \t , ; | \" ' # ../ / - . 0 -1 nan 1e999 ² ٣ <a> & a.jpg test".encode().split(b" ")


def damaged_bytes(data, rng):
    for _ in range(rng.randint(1, 3)):
        tokens = re.findall(rb"(?s)\w+|.", data) or [b""]
        start = rng.randrange(len(tokens))
        length = rng.choice([0, 1, 1, 1, 3, 20, len(tokens)])
        elsewhere = b"".join(tokens[rng.randrange(len(tokens)) :][: rng.randint(1, 12)])
        patch = rng.choice([rng.choice(ODD_BYTES), rng.choice(ODD_BYTES), elsewhere, rng.randbytes(1)])
        data = b"".join([*tokens[:start], patch, *tokens[start + length :]])
    return data


def overwritten(data, rng):
    """The same length, so that a binary file's offsets still hold."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        data[rng.randrange(len(data))] = rng.choice([0, 1, 2, 7, 127, 255, rng.randrange(256)])
    return bytes(data)


def damaged_value(value, rng):
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.12:
        return rng.choice([*ODD_VALUES, [value], {"a": value}])
    value = value.copy()
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.1:
        del value[key]
    else:
        value[key] = damaged_value(value[key], rng)
    return value


def damaged(files, rng):
    """The files as bytes, one of them damaged."""
    chosen, result = rng.choice(list(files)), {}
    for name, content in files.items():
        structured = isinstance(content, dict | list)
        if name == chosen and structured and rng.random() < 0.8:
            content, chosen = damaged_value(content, rng), None
        data = json.dumps(content) if structured else content
        data = data.encode() if isinstance(data, str) else data
        if name == chosen:
            damage = overwritten if isinstance(content, bytes) and rng.random() < 0.7 else damaged_bytes
            data = damage(data, rng)
        result[name] = data
    return result


def written(write):
    file = io.BytesIO()
    write(file)
    return file.getvalue()


def zip_of(files):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def tar_of(files):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w") as tar:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    return file.getvalue().rstrip(b"\0") + bytes(512)


XMP = '<x xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>A dog</dc:title><dc:subject><i>a</i></dc:subject></x>'


def photo(kind, mode="RGB"):
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010E: "A dog", 0x9C9E: "a;b".encode("utf-16-le"), 0x010F: "Make"})
    return written(lambda file: Image.new(mode, (6, 4), 200).save(file, kind, exif=exif, xmp=XMP.encode()))


JPEG = photo("JPEG")
ROWS = [
    {"file_name": "a.jpg", "text": ["a", "b"], "label": 1, "phrases": [{"text": "a", "boxes": [[0, 0, 1, 1]]}]},
    {"file_name": "b.jpg", "split": "test", "sentences": [{"raw": "a cat"}], "folder": "x", "credit": "me"},
]
CSV = 'file,caption,labels,split,x,y\na.jpg,"a, dog",x;y,train,0,1\nb.jpg,"[\'a\']",,test,1,0'
MASKS = [[[1, 1, 3, 1, 3, 3]], {"size": [4, 6], "counts": [3, 21]}, {"size": [4, 6], "counts": "022000<"}]
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg", "width": 6, "height": 4, "license": 1, "flickr_url": "u"}],
    "licenses": [{"id": 1, "name": "CC"}],
    "categories": [{"id": 1, "name": "dog"}],
    "annotations": [{"image_id": 1, "caption": "a", "is_rejected": False}]
    + [{"image_id": 1, "category_id": 1, "bbox": [1, 1, 2, 2], "segmentation": mask} for mask in MASKS],
}
VOC = "<annotation><size><width>6</width><height>4</height></size><object><name>1</name><bndbox><xmin>1</xmin>"
VOC += "<ymin>1</ymin><xmax>3</xmax><ymax>3</ymax></bndbox></object></annotation>"
YOLO = {"a.txt": "0 .5 .5 .2 .2 .9 3\n0 .5 .5 .2 .2 .9 4", "b.txt": "1 .1 .1 .5 .1 .5 .5 .2 .6"}


def one_of(*samples):
    return lambda rng: damaged(rng.choice(samples), rng)


def workbook(rng):
    book = openpyxl.Workbook()
    for row in [("file", "caption", "n"), ("a.jpg", "a dog", 7), ("b.jpg", "=1/0", 1.5)]:
        book.active.append(row)
    archive = zipfile.ZipFile(io.BytesIO(written(book.save)))
    parts = {name: archive.read(name).decode() for name in archive.namelist() if not re.search("theme|docProps", name)}
    return {"t.xlsx": zip_of(damaged(parts, rng)) if rng.random() < 0.8 else overwritten(zip_of(parts), rng)}


def parquet(rng):
    about = {"info": {"features": {"kind": {"_type": "ClassLabel", "names": ["dog"]}, "n": [{"_type": "Value"}]}}}
    image = rng.choice(["a.jpg", {"bytes": JPEG, "path": "c.jpg"}])
    table = pyarrow.Table.from_pylist([{"image": image, "text": "a dog", "kind": 0, "n": [1]}])
    in_metadata = rng.random() < 0.3
    table = table.replace_schema_metadata(
        {"huggingface": json.dumps(damaged_value(about, rng) if in_metadata else about)}
    )
    data = written(lambda file: pyarrow.parquet.write_table(table, file, compression="none"))
    return {"t.parquet": data if in_metadata else overwritten(data, rng)}


def webdataset(rng):
    fields = {"0.txt": "a dog", "0.json": {"split": "test", "label": [1], "exif": {"a": 1}}, "0.cls": "3"}
    if rng.random() < 0.5:
        return {"t.tar": tar_of({"0.jpg": JPEG, "0.depth.png": JPEG} | damaged(fields, rng))}
    name = damaged_bytes(b"x/0.txt", rng)[:300].decode(errors="surrogateescape")
    data = tar_of({"0.jpg": JPEG, "0.cls": b"3", name: b"a dog"})
    return {"t.tar": rng.choice([data, overwritten(data, rng)])}


def upload(rng):
    name = damaged_bytes(b"x/b.txt", rng)[:300].decode(errors="replace")
    data = zip_of({"x/b.jpg": JPEG, name: b"a dog"})
    return {"t.zip": rng.choice([data, overwritten(data, rng), overwritten(data, rng)])}


PARSERS = {
    "delimited text": one_of({"t.csv": CSV}, {"captions.txt": "a.jpg a dog\nb.jpg a cat"}, {"t.tsv": "a\t1\nb\t2"}),
    "JSON": one_of(
        {"t.json": ROWS},
        {"t.json": {"train": {"a.jpg": ["a dog"]}, "test": [["b.jpg", "a cat"]]}},
        {"t.json": [{"image": "a.jpg", "conversations": [{"from": "gpt", "value": "a dog"}]}]},
        {"t.json": {"file": ["a.jpg"], "caption": {"0": "a dog"}}},
        {"t.jsonl": ROWS[0]},
        {"a.json": {"caption": "a dog", "tags": ["x"]}, "b.json": ["a cat"]},
    ),
    "workbook": workbook,
    "Parquet": parquet,
    "COCO": one_of({"t.json": COCO}),
    "YOLO": one_of(
        YOLO | {"data.yaml": "path: .\ntrain: x/a\nval: [b]\nnames:\n  0: dog"}, YOLO | {"classes.txt": "a"}
    ),
    "XML": one_of(
        {"a.xml": VOC, "a.txt": "[/EN#1/people A man] sits"},
        {"a.xml": VOC, "ImageSets/Main/test.txt": "a"},
        {"photosMIR.xml": '<photos><photo id="a"><title>x</title><tags><tag>y</tag></tags></photo></photos>'},
        {"a.xmp": XMP},
    ),
    "lists": one_of(
        {"t.token": 'a.jpg#0\ta dog\n"b.jpg#0","a cat"', "train.txt": "a.jpg", "test.txt": "b.jpg 1"},
        {"Imagelist.txt": "x\\a.jpg\nx\\b.jpg", "Labels_dog.txt": "1\n0", "All_Tags.txt": "1 a b\n2 c"},
        {"concepts.txt": "0 dog\n1 cat", "annotations.txt": "a.jpg 0 1\nb.jpg 1 0"},
        {"meta/tags/tags1.txt": "sun\nsea", "dog.txt": "1\n2", "dog_r1.txt": "1"},
    ),
    "tar": webdataset,
    "zip": upload,
    "photo": one_of(
        *({"c.jpg": photo(kind)} for kind in ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP")),
        {"c.jpg": photo("TIFF", "I;16")},
    ),
}


def read_all_of(root):
    try:
        if (root / "t.zip").exists():
            root = store_upload([("t.zip", io.BytesIO((root / "t.zip").read_bytes()))])
        dataset = read_dataset(root / "data.yaml" if (root / "data.yaml").exists() else root)
        assert json.dumps(summarise(dataset), ensure_ascii=False).encode() and dataset.fingerprint
        for phrase in (phrase for photo in dataset.photos for phrase in photo.phrases):
            assert decode_masks(phrase.masks, (8, 8)).shape == (8, 8)
    except EaanError as error:
        assert str(error).encode()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("parser", PARSERS)
def test_damaged_input_gives_a_dataset_or_a_message(make, monkeypatch, own_workspace, parser):
    monkeypatch.setattr(os, "fsync", lambda file: None)
    start, known = time.process_time(), ONCE_FAILED.get(parser, [])
    for done, seed in enumerate(chain(known, count())):
        if done >= CASES and time.process_time() - start > SECONDS:
            break
        root = make({"a.jpg": 1, "b.jpg": 2, "im1.jpg": 3} | PARSERS[parser](random.Random(seed)))
        read_all_of(root)
        for folder in (root, own_workspace / "uploads", own_workspace / "unpacked"):
            shutil.rmtree(folder, ignore_errors=True)
    print(f"{parser}: {done:,} cases in {time.process_time() - start:.0f} CPU seconds")
