"""Datasets in the shapes that they are published in."""

import io
import json
import os
import struct
import tarfile
import zlib

import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from PIL import Image, ImageOps

from eaan.data.check import list_tables, table_columns
from eaan.data.dataset import Phrase
from eaan.data.options import ChoiceError
from eaan.data.origin import origin_of, unpacked_folder
from eaan.data.reading import ReadOptions, read_dataset
from eaan.errors import EaanError

TEXTS = {"p1": "A dog, asleep", "p2": "Two cups", "p3": "A red bus"}
PHOTOS = {f"images/{name}.jpg": seed for seed, name in enumerate(TEXTS)}
SPLITS = dict(zip(TEXTS, ["train", "val", "test"], strict=True))
RECORDS = [{"image": f"{name}.jpg", "caption": text} for name, text in TEXTS.items()]
CAPTIONS = {name: (text,) for name, text in TEXTS.items()}


def by_stem(dataset, field="captions"):
    return {photo.path.stem: getattr(photo, field) for photo in dataset.photos}


def dumped(files):
    return {
        name: json.dumps(content) if isinstance(content, dict | list) else content for name, content in files.items()
    }


def each(record):
    return [record(name, text) for name, text in TEXTS.items()]


def lines(line):
    return "\n".join(each(line))


def parquet(rows, features=None):
    table, file = pyarrow.Table.from_pylist(rows), io.BytesIO()
    metadata = {"huggingface": json.dumps({"info": {"features": features}})} if features else None
    pyarrow.parquet.write_table(table.replace_schema_metadata(metadata), file)
    return file.getvalue()


def tar(files, mode="w"):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return file.getvalue()


def photo_bytes(seed=0, size=(64, 32), kind="JPEG", **options):
    image = Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), np.uint8))
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def exif(**tags):
    data = Image.Exif()
    data.update({{"orientation": 0x0112, "description": 0x010E}[tag]: value for tag, value in tags.items()})
    return data


def turns(text):
    return [{"from": "human", "value": "Describe it.\n<image>"}, {"from": "gpt", "value": text}]


def messages(text):
    return [
        {"role": who, "content": [{"type": "text", "text": t}]} for who, t in (("user", "Say"), ("assistant", text))
    ]


SHAPES = {
    "list under any name": {"stuff.json": RECORDS},
    "wrapped": {"a.json": {"description": "My set", "tools": [{"name": "x"}], "data": {"items": RECORDS}}},
    "lines in .json": {"a.json": "\n".join(map(json.dumps, RECORDS))},
    "lines in .txt": {"a.txt": "\n".join(map(json.dumps, RECORDS))},
    "keyed by name": {"a.json": {f"{name}.jpg": [text] for name, text in TEXTS.items()}},
    "keyed by id": {"a.json": {name: {"caption": text, "size": [2, 3]} for name, text in TEXTS.items()}},
    "keyed by row": {"a.json": dict(enumerate(RECORDS))},
    "columns": {"a.json": {"images": [f"{name}.jpg" for name in TEXTS], "captions": list(TEXTS.values())}},
    "pandas": {"a.json": {key: {n: row[key] for n, row in enumerate(RECORDS)} for key in RECORDS[0]}},
    "pairs": {"a.json": each(lambda name, text: [f"{name}.jpg", text])},
    "ids": {"a.json": {"annotations": each(lambda name, text: {"id": 7, "image_id": name, "caption": text})}},
    "nested": {"a.jsonl": lines(lambda n, t: json.dumps({"image": {"path": f"{n}.jpg"}, "meta": {"caption": t}}))},
    "caption objects": {"a.json": each(lambda n, t: {"file": f"{n}.jpg", "captions": [{"text": t, "lang": "en"}]})},
    "conversations": {"a.json": each(lambda name, text: {"image": f"{name}.jpg", "conversations": turns(text)})},
    "messages": {"a.json": each(lambda name, text: {"images": [f"{name}.jpg"], "messages": messages(text)})},
    "photos in a record": {"a.json": [{"title": "An album", "photos": RECORDS}]},
    "parallel lists": {"a.jsonl": json.dumps({"images": [f"{n}.jpg" for n in TEXTS], "texts": list(TEXTS.values())})},
    "addresses": {"a.tsv": "url\tcaption\n" + lines(lambda name, text: f"https://example.org/{name}.jpg\t{text}")},
    "shards": {f"part-{n:05}.jsonl": json.dumps(record) for n, record in enumerate(RECORDS)},
    "the same twice": {"a.json": RECORDS, "old/a.jsonl": "\n".join(map(json.dumps, RECORDS))},
    "captions and labels": {"a.json": RECORDS, "b.csv": "file,label\n" + lines(lambda name, _: f"{name}.jpg,x")},
    "tab and ids": {"list.txt": "p0\tA photo that is absent\n" + lines(lambda name, text: f"{name}\t {text}")},
    "spaces": {"list.txt": lines(lambda name, text: f"images/{name}.jpg   {text}")},
    "spaces and ids": {"list.txt": lines(lambda name, text: f"{name} {text}")},
    "commas": {"list.txt": lines(lambda name, text: f"{name}.jpg,{text}")},
    "caption first": {"list.tsv": lines(lambda name, text: f"{text}\t{name}.jpg")},
    "numbered rows": {"list.tsv": lines(lambda name, text: f"{name[1]}\t{name}.jpg\t{text}\t0.5")},
    "flickr's lines": {"any.txt": lines(lambda name, text: f"{name}.jpg#0\t{text}")},
    "other lists by id": {
        f"{kind}.txt": lines(lambda n, t, k=kind: f"{n}\t{t if k == 'captions' else 'T01'}")
        for kind in ("captions", "types")
    },
    "lists of one": {"a.jsonlines": json.dumps({"all": each(lambda n, t: {"image": f"{n}.jpg", "texts": [t]})})},
    "parallel texts": {f"texts/{name}.txt": text for name, text in TEXTS.items()},
    "json beside": {f"images/{name}.json": {"caption": text, "width": 3} for name, text in TEXTS.items()},
    "takeout": {f"images/{n}.jpg.supplemental-me.json": {"title": f"{n}.jpg", "description": TEXTS[n]} for n in TEXTS},
    "boxes and texts": {f"labels/{name}.txt": "0 0.5 0.5 0.2 0.2" for name in TEXTS} | {"a.json": RECORDS},
}
UNFIT = {
    "budget.csv": "item,cost\ntripod,30",
    "metadata.json": {"title": "Trip", "description": "An album"},
    "tool.json": {"images": [{"id": 1, "size": "small"}]},
    "cut.json": '{"a": [',
    "old.xls": "x",
    "Annotations/notes.xml": "<notes/>",
    "log.txt": "p2.jpg could not be resized",
    "scores.tsv": "file\tscore\nelsewhere.jpg\t0.3",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_captions_are_read_in_any_shape_whatever_lies_beside_them(make, shape):
    assert by_stem(read_dataset(make(PHOTOS | dumped(SHAPES[shape])))) == CAPTIONS
    dataset = read_dataset(make(dumped(UNFIT)))
    assert by_stem(dataset) == CAPTIONS and {file.where for file in dataset.unread} >= UNFIT.keys()


@pytest.mark.parametrize(
    "files",
    [
        {"a.json": {SPLITS[name]: [record] for name, record in zip(TEXTS, RECORDS, strict=True)}},
        {"a.json": {SPLITS[name]: {f"{name}.jpg": text} for name, text in TEXTS.items()}},
        {f"set_{SPLITS[name]}.json": [record] for name, record in zip(TEXTS, RECORDS, strict=True)},
        {f"data/{SPLITS[r['image'][:2]]}-00000-of-00001.parquet": parquet([r]) for r in RECORDS},
        {"a.json": RECORDS} | {f"{split}.txt": name for name, split in SPLITS.items()},
        {"a.json": RECORDS} | {f"{split}.csv": f"file\n{name}.jpg" for name, split in SPLITS.items()},
        {"a.json": RECORDS, "splits.json": {split: [f"{name}.jpg"] for name, split in SPLITS.items()}},
    ],
)
def test_splits_in_any_shape(make, files):
    dataset = read_dataset(make(PHOTOS | dumped(files)))
    assert (by_stem(dataset), by_stem(dataset, "split")) == (CAPTIONS, SPLITS)
    assert not any("at random" in note for note in dataset.notes)


def test_karpathys_file_alone_and_in_a_coco_folder(make):
    images = [
        {"filepath": place, "filename": "1.jpg", "split": split, "sentences": [{"tokens": ["a"], "raw": f"In {place}"}]}
        for place, split in (("train2014", "restval"), ("val2014", "test"))
    ]
    root = make(dumped({"train2014/1.jpg": 1, "val2014/1.jpg": 2, "dataset_coco.json": {"images": images}}))
    expected = [("train", "In train2014"), ("test", "In val2014")]
    assert [(photo.split, *photo.captions) for photo in read_dataset(root).photos] == expected
    coco = {"images": [{"id": 1, "file_name": "1.jpg"}], "annotations": [{"image_id": 1, "caption": "A dog"}]}
    make(dumped({"annotations/captions_val2014.json": coco}))
    assert (read_dataset(root).layout, read_dataset(root).unread[0].where) == ("coco", "dataset_coco.json")
    assert [(photo.split, *photo.captions) for photo in read_dataset(root / "dataset_coco.json").photos] == expected


def test_a_table_adds_captions_to_boxes(make):
    xml = "<annotation><object><name>dog</name></object></annotation>"
    dataset = read_dataset(make(PHOTOS | dumped({f"images/{name}.xml": xml for name in TEXTS} | {"a.json": RECORDS})))
    assert (dataset.layout, by_stem(dataset), dataset.label_counts) == ("voc", CAPTIONS, {"dog": 3})


def test_a_number_finds_its_padded_name(make):
    root = make(dumped({"COCO_val2014_000000000042.jpg": 1, "results.json": [{"image_id": 42, "caption": "A dog"}]}))
    assert read_dataset(root).photos[0].captions == ("A dog",)


def test_an_unclear_caption_is_named_and_a_nested_one_can_be_chosen(make):
    root = make(
        PHOTOS | dumped({"a.json": each(lambda n, t: {"file": f"{n}.jpg", "say": {"en": t, "de": "Ein Bild"}})})
    )
    assert "'say.en' or 'say.de' of a.json" in read_dataset(root).notes[-1]
    assert table_columns(root)[0] == ["file", "say.en", "say.de"]
    assert by_stem(read_dataset(root, ReadOptions(columns={"caption": ["say.en"]}))) == CAPTIONS


def test_each_question_carries_its_choices(make):
    files = {f"{split}_{language}.json": [] for split in SPLITS.values() for language in ("de", "en")}
    for name, text in TEXTS.items():
        files[f"{SPLITS[name]}_de.json"].append({"file": f"{name}.jpg", "caption": "Ein Bild"})
        files[f"{SPLITS[name]}_en.json"].append({"file": f"{name}.jpg", "caption": text})
    root = make(PHOTOS | dumped(files))
    with pytest.raises(ChoiceError, match="--table") as asked:
        read_dataset(root)
    assert "--" not in asked.value.problem and "test_en.json" in asked.value.candidates
    dataset = read_dataset(root, asked.value.choose(ReadOptions(), "test_en.json"))
    assert (by_stem(dataset), by_stem(dataset, "split"), list_tables(root)) == (CAPTIONS, SPLITS, sorted(files))

    root = make({"a.jpg": 1, "t.csv": "file,title,text\na.jpg,Rex,A dog"}, "other")
    with pytest.raises(ChoiceError) as asked:
        read_dataset(root)
    assert (asked.value.role, asked.value.candidates) == ("caption", ["title", "text"])
    assert read_dataset(root, asked.value.choose(ReadOptions(), "text")).photos[0].captions == ("A dog",)


def test_captions_are_called_missing_only_if_no_unread_file_could_hold_them(make):
    assert read_dataset(make(PHOTOS | {"README.md": "Hi"})).notes[-1].startswith("No photo has a caption")
    dataset = read_dataset(make(dumped(UNFIT | {"texts.pkl": "x"})))
    assert len(dataset.photos) == 3 and dataset.notes[-1].startswith("No caption was read")


@pytest.mark.parametrize(
    "files",
    [
        {f"images/{name}.txt": "12 40 200 180" for name in TEXTS},
        {f"images/{name}.txt": "Car 0.00 0 -1.58 587.01 173.33 614.12 200.12" for name in TEXTS},
        {"list.csv": lines(lambda name, _: f"{name}.jpg,3")},
        {"a.json": json.dumps({f"{name}.jpg": 3 for name in TEXTS})},
    ],
)
def test_numbers_are_never_captions(make, files):
    assert by_stem(read_dataset(make(PHOTOS | files))) == dict.fromkeys(TEXTS, ())


@pytest.mark.parametrize(
    ("folders", "are_labels"),
    [
        ("00000 00001", False),
        ("shard_1 shard_2", False),
        ("0a 7f", False),
        ("2023-01 2023-02", False),
        ("0 1", True),
        ("n01440764 n01443537", True),
        ("001.Kite 002.Gull", True),
    ],
)
def test_shard_folders_are_never_labels(make, folders, are_labels):
    dataset = read_dataset(
        make({f"{name}/{n}.jpg": n + 2 * i for i, name in enumerate(folders.split()) for n in (0, 1)})
    )
    assert list(dataset.label_counts) == (folders.split() if are_labels else [])


def test_a_column_for_each_class(make):
    table = "filename, dog, cup, by\nimages/p1.jpg, 1, 0, A\nimages/p2.jpg, 1.0, 1, B\nimages/p3.jpg, 0, ?, A"
    labels = by_stem(read_dataset(make(PHOTOS | {"_classes.csv": table})), "labels")
    assert labels == {"p1": ("dog",), "p2": ("dog", "cup"), "p3": ()}


def test_stray_quotation_marks_fuse_no_rows(make):
    texts = {"p1": '"A dog', "p2": "Two cups", "p3": 'A ruler, 12"'}
    table = "filepath\ttitle\n" + "\n".join(f"{name}.jpg\t{text}" for name, text in texts.items())
    assert by_stem(read_dataset(make(PHOTOS | {"t.tsv": table}))) == {name: (text,) for name, text in texts.items()}


@pytest.mark.parametrize("copy", ["set/", "backup/"])
def test_a_second_copy_inside_the_first_is_no_ambiguity(make, copy):
    files = PHOTOS | dumped({"a.json": RECORDS})
    dataset = read_dataset(make(files | {copy + name: content for name, content in files.items()}))
    assert ([photo.id for photo in dataset.photos], by_stem(dataset)) == (list(PHOTOS), CAPTIONS)


def test_caption_files_come_before_tag_files(make):
    (photo,) = read_dataset(make({"1.jpg": 1, "1.caption": "A dog", "1.txt": "pet, indoors"})).photos
    assert (photo.captions, photo.tags) == (("A dog",), ("pet", "indoors"))


def test_a_parallel_folder_keeps_photos_of_one_name_apart(make):
    files = {"set/images/cat/1.jpg": 1, "set/images/dog/1.jpg": 2, "set/images/dog/2.jpg": 3}
    dataset = read_dataset(make(files | {"text/cat/1.txt": "A cat", "text/dog/1.txt": "A dog", "text/cat/2.txt": "No"}))
    assert [(*p.captions, *p.labels) for p in dataset.photos] == [("A cat", "cat"), ("A dog", "dog"), ("dog",)]


XMP = """<x:xmpmeta xmlns:x="adobe:ns:meta/"><r:RDF xmlns:r="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<r:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:description> <r:Alt><r:li>{}</r:li></r:Alt>
</dc:description></r:Description></r:RDF></x:xmpmeta>"""


def test_descriptions_in_metadata_when_nothing_else_has_captions(make):
    record = b"\x1c\x02\x78\x00\x07In IPTC"
    block = b"Photoshop 3.0\x008BIM\x04\x04\0\0" + struct.pack(">I", len(record)) + record
    files = {
        "exif.jpg": photo_bytes(1, exif=exif(description="In EXIF, café".encode())),
        "xmp.jpg": photo_bytes(2, xmp=XMP.format("In XMP").encode()),
        "iptc.jpg": b"\xff\xd8\xff\xed" + struct.pack(">H", len(block) + 2) + block + photo_bytes(3)[2:],
        "camera.jpg": photo_bytes(4, exif=exif(description="OLYMPUS DIGITAL CAMERA   ")),
    }
    dataset = read_dataset(make(files | {"side.jpg": 5, "side.xmp": XMP.format("Beside it")}))
    assert [p.captions for p in dataset.photos] == [(), ("In EXIF, café",), ("In IPTC",), ("Beside it",), ("In XMP",)]
    assert [p.captions for p in read_dataset(make({"camera.txt": "A dog"})).photos if p.captions] == [("A dog",)]


def test_a_png_with_much_metadata(make):
    png, text = photo_bytes(kind="PNG"), b"zTXt" + b"Comment\0\0" + zlib.compress(b"x" * 3_000_000)
    chunk = struct.pack(">I", len(text) - 4) + text + struct.pack(">I", zlib.crc32(text))
    assert read_dataset(make({"1.png": png[:33] + chunk + png[33:]})).skipped == ()


@pytest.mark.parametrize(
    ("photo", "text", "names"),
    [
        ("a/1.jpg", "a/1.txt", {"a/classes.txt": "dog\nno"}),
        ("images/train/1.jpg", "labels/train/1.txt", {"data.yaml": "names:\n  0: dog\n  1: no"}),
        ("train/images/1.jpg", "train/labels/1.txt", {"data.yaml": "nc: 2\nnames: ['dog', 'no']"}),
    ],
)
def test_yolo(make, photo, text, names):
    dataset = read_dataset(make({photo: 1, text: "0 0.5 0.5 0.5 0.2\n1 0.1 0.2 0.3 0.2 0.2 0.6\nbad"} | names))
    assert (dataset.layout, dataset.photos[0].captions, dataset.photos[0].labels) == ("yolo", (), ("dog", "no"))
    assert [phrase.boxes for phrase in dataset.photos[0].phrases] == [
        ((0.25, 0.4, 0.75, 0.6),),
        ((0.1, 0.2, 0.3, 0.6),),
    ]
    assert [skip.where for skip in dataset.skipped] == [f"{text}, line 3"]


def test_flickr30k_entities(make):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>12</xmax><ymax>8</ymax></bndbox>"
    objects = f"<object><name>7</name><name>9</name>{box}</object><object><name>8</name><scene>1</scene></object>"
    files = {"images/1.jpg": 1, "Sentences/1.txt": "[/EN#7/people A girl] in [/EN#8/scene a park] .\n[/EN#9/a/b Kids]"}
    dataset = read_dataset(make(files | {"Annotations/1.xml": f"<annotation>{objects}</annotation>"}))
    (photo,) = dataset.photos
    assert (photo.captions, photo.labels, dataset.skipped) == (("A girl in a park .", "Kids"), (), ())
    assert photo.phrases == (Phrase("A girl", ((0, 0, 0.5, 0.5),)), Phrase("Kids", ((0, 0, 0.5, 0.5),)))


def boxes_of(make, photo, size, box):
    image = {"id": 1, "file_name": "1.jpg", "width": size[0], "height": size[1]}
    coco = {"images": [image], "annotations": [{"image_id": 1, "category_id": 1, "bbox": box}]}
    files = {"1.jpg": photo, "labels.json": coco | {"categories": [{"id": 1, "name": "dog"}]}}
    return [box for phrase in read_dataset(make(dumped(files))).photos[0].phrases for box in phrase.boxes]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_in_stored_pixels_turn_with_their_photo(make, orientation):
    mask = Image.new("L", (64, 32))
    mask.paste(255, (8, 4, 24, 12))
    mask.getexif()[0x0112] = orientation
    upright = tuple(np.divide(ImageOps.exif_transpose(mask).getbbox(), (32, 64) * 2))
    assert boxes_of(make, photo_bytes(exif=exif(orientation=orientation)), (64, 32), [8, 4, 16, 8]) == [upright]


@pytest.mark.parametrize(
    ("size", "boxes"),
    [((0, 0), [(0, 0, 0.5, 0.5)]), ((1, 1), [(0, 0, 0.5, 0.5)]), ((128, 64), [(0, 0, 0.25, 0.25)]), ((32, 64), [])],
)
def test_the_stated_size_is_compared_with_the_photos(make, size, boxes):
    assert boxes_of(make, photo_bytes(), size, [0, 0, 32, 16]) == boxes


def test_photos_inside_parquet_are_unpacked_once_and_elsewhere(make, jpeg, own_workspace):
    features = {"label": {"_type": "ClassLabel", "names": ["dog", "cup"]}}
    files = {}
    for n, (name, text) in enumerate(TEXTS.items()):
        row = {"image": {"bytes": jpeg(n), "path": f"../{name}.jpg"}, "text": text, "label": n - 1}
        files[f"data/{SPLITS[name]}-00000-of-00001.parquet"] = parquet([row], features)
    root = make(files)
    dataset = read_dataset(root)
    assert (by_stem(dataset), by_stem(dataset, "split")) == (CAPTIONS, SPLITS)
    assert by_stem(dataset, "labels") == {"p1": (), "p2": ("dog",), "p3": ("cup",)}
    assert len(list(root.rglob("*.*"))) == 3 and origin_of(unpacked_folder(root)).source == root
    first, second, _ = (photo.path for photo in dataset.photos)
    written = first.stat().st_ino, first.stat().st_mtime_ns
    second.unlink()
    assert read_dataset(root) == dataset and (first.stat().st_ino, first.stat().st_mtime_ns) == written
    assert second.is_file() and second.is_relative_to(own_workspace / "unpacked")


def test_bare_bytes_in_parquet_with_a_row_for_each_caption(make, jpeg):
    rows = [
        {"jpg": data, "caption": text} for data, text in zip([jpeg(1), jpeg(1), None, jpeg(2)], "abcd", strict=True)
    ]
    dataset = read_dataset(make({"set.parquet": parquet(rows)}) / "set.parquet")
    assert ([photo.captions for photo in dataset.photos], len(dataset.skipped)) == ([("a", "b"), ("d",)], 1)


def test_an_unsupported_picture_inside_parquet_is_named(make):
    with pytest.raises(EaanError, match="unsupported format: JPEG XL"):
        read_dataset(make({"a.parquet": parquet([{"image": b"\xff\x0a" + bytes(20), "caption": "A dog"}])}))


def test_webdataset_tars(make, jpeg):
    shards = {
        "train-000.tar": tar({"p1.jpg": jpeg(1), "p1.txt": b"A dog, asleep"}),
        "val-000.tar": tar({"./x/p2.jpg": jpeg(2), "./x/p2.caption.txt": b"Two cups"}),
        "test-000.tar.gz": tar({"p3.jpg": jpeg(3), "p3.txt": b"A red bus"}, "w:gz"),
    }
    root = make(shards | {"cut.tar": tar({"9.jpg": jpeg(9)})[:700], "bad.tar": tar({"../9.jpg": jpeg(9)})})
    dataset = read_dataset(root)
    assert (by_stem(dataset), by_stem(dataset, "split"), dataset.label_counts) == (CAPTIONS, SPLITS, {})
    assert [file.where for file in dataset.unread] == ["bad.tar", "cut.tar"]
    assert not list(root.parent.rglob("9.jpg"))
    assert list(by_stem(read_dataset(root / "val-000.tar"))) == ["p2"]
    before = (root / "val-000.tar").stat()
    make({"val-000.tar": tar({"p4.jpg": jpeg(4), "p4.json": b'{"caption": "New"}'})})  # of the same size
    os.utime(root / "val-000.tar", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert by_stem(read_dataset(root / "val-000.tar")) == {"p4": ("New",)}


def test_a_webdataset_record_is_one_photo_with_all_its_fields(make, jpeg):
    files = {}
    for n, (name, text) in enumerate(TEXTS.items()):
        about = {"split": SPLITS[name], "label": name, "title": "A", "description": "B"}
        files |= {f"{name}.rgb.jpg": jpeg(n), f"{name}.depth.png": jpeg(n + 5), f"{name}.txt": text.encode()}
        files |= {f"{name}.json": json.dumps(about).encode(), f"{name}.tags.txt": b"pet"}
    photos = read_dataset(make({"0.tar": tar(files)})).photos
    assert [(p.id, p.split, p.captions, p.labels, p.tags) for p in photos] == [
        (f"0.tar/{name}.rgb.jpg", SPLITS[name], (text,), (name,), ("pet",)) for name, text in TEXTS.items()
    ]
    loose = make({"0.jpg": 1, "0.mask.png": 2, "0.edited.jpg": 3, "cat.1.jpg": 4, "cat.2.jpg": 5}, "loose")
    assert [p.id for p in read_dataset(loose).photos] == ["0.edited.jpg", "0.jpg", "cat.1.jpg", "cat.2.jpg"]


PETS = {"_type": "ClassLabel", "names": ["dog, wet", "cup"]}


@pytest.mark.parametrize(
    ("cells", "features"),
    [
        ({"species": 0, "category": "animal"}, {"species": PETS}),
        ({"title": 0, "set": 0}, {"title": PETS, "set": {"_type": "ClassLabel", "names": ["train"]}}),
        ({"things": [0, -1]}, {"things": {"_type": "List", "feature": PETS}}),
        ({"objects": {"kind": [0]}}, {"objects": {"kind": [PETS]}}),
    ],
)
def test_a_class_column_is_known_by_its_stated_type(make, jpeg, cells, features):
    (photo,) = read_dataset(make({"a.parquet": parquet([{"image": jpeg(1)} | cells], features)})).photos
    assert (photo.labels, photo.captions) == (("dog, wet",), ())


def test_rejected_and_canned_captions_are_skipped_and_listed(make):
    flags = [(False, False), (True, False), (0, 1)]
    rows = [{"caption": f"Text {n}", "is_precanned": a, "is_rejected": b} for n, (a, b) in enumerate(flags)]
    coco = {"images": [{"id": 1, "file_name": "1.jpg"}], "annotations": [row | {"image_id": 1} for row in rows]}
    for document in (coco, [row | {"file": "1.jpg"} for row in rows]):
        dataset = read_dataset(make(dumped({"1.jpg": 1, "a.json": document})))
        assert (dataset.photos[0].captions, len(dataset.skipped), dataset.label_counts) == (("Text 0",), 2, {})


@pytest.mark.parametrize(
    "line",
    [
        "0.5 0.5 0.4 0.2 0.91",
        "0.5 0.5 0.4 0.2 7",
        "0.5 0.5 0.4 0.2 0.91 1",
        "0.5 0.5 0.4 0.2 0.4 0.45 2 0 0 0 0.9 0.9 1",  # keypoints, and whether each is visible
        "0.5 0.5 0.4 0.2 0.4 0.45 0.6 0.55",
        "0.5 0.5 0.4 0.2 0.4 0.45 0.99 0.6 0.55 0.2 0.91 3",
        "0.3 0.4 0.7 0.4 0.7 0.6 0.3 0.6",  # outlines
        "0.5 0.4 0.7 0.5 0.5 0.6 0.3 0.5 0.91",
        "0.5 0.4 0.7 0.5 0.5 0.6 0.3 0.5 0.91 4",
    ],
)
def test_every_style_of_yolo_line_gives_its_box(make, line):
    (phrase,) = read_dataset(make({"1.jpg": 1, "1.txt": f"0 {line}", "classes.txt": "dog"})).photos[0].phrases
    assert phrase.boxes == ((0.3, 0.4, 0.7, 0.6),)


@pytest.mark.parametrize(
    ("file", "paths"),
    [
        ("pets/data.yaml", "path: /elsewhere\ntrain: ../images/day\nval: [images/night]"),
        ("pets.yaml", "path: pets\ntrain: images/day\nval: images/night"),
        ("pets/config/data.yml", "train: ../images/day\nval: ../images/night"),
    ],
)
def test_yolos_settings_stand_for_their_dataset(make, file, paths):
    files = {"other/3.jpg": 3, file: f"{paths}\nnames: [dog]", "pets/captions.csv": "file,caption\n1.jpg,A dog"}
    for n, place in enumerate(["day", "night"], 1):
        files |= {f"pets/images/{place}/{n}.jpg": n, f"pets/labels/{place}/{n}.txt": "0 0.5 0.5 0.2 0.2"}
    dataset = read_dataset(make(files) / file)
    assert [(p.split, p.labels, p.captions) for p in dataset.photos] == [
        ("train", ("dog",), ("A dog",)),
        ("val", ("dog",), ()),
    ]


def test_a_tar_beside_its_own_files_is_not_unpacked(make, jpeg, own_workspace):
    dataset = read_dataset(make({"1.jpg": 1, "1.txt": "A dog", "a.tar": tar({"1.jpg": jpeg(1), "1.txt": b"A dog"})}))
    assert len(dataset.photos) == 1 and not (own_workspace / "unpacked").exists()


@pytest.mark.parametrize("name", ["a.tar.gz", "a.parquet"])
def test_unpacking_stops_at_the_limit_and_keeps_nothing(make, monkeypatch, own_workspace, jpeg, name):
    data = jpeg(1) + bytes(50_000)
    root = make({name: tar({"1.jpg": data}, "w:gz") if "tar" in name else parquet([{"image": data}])})
    monkeypatch.setattr("eaan.data.source.unpacking.MAX_UNPACKED_BYTES", 20_000)
    with pytest.raises(EaanError, match=f"{name} could not be unpacked.*limit"):
        read_dataset(root)
    assert not list(own_workspace.rglob("*.jpg"))


def test_an_exported_gallery_is_not_the_datasets_table(make):
    export = parquet([{"path": "images/p1.jpg", "caption": "Old", "vector": [0.5], "x": 0.0, "y": 0.0}])
    assert by_stem(read_dataset(make(PHOTOS | dumped({"a.json": RECORDS, "map.parquet": export})))) == CAPTIONS
