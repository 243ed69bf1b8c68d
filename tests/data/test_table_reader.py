import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from eaan.data.check import table_columns
from eaan.data.dataset import Phrase
from eaan.data.reading import ReadOptions, read_dataset
from eaan.errors import EaanError

PHOTOS = {"images/a.jpg": 1, "images/é b.JPG": 2, "images/c.jpg": 3}
ROWS = [("images/a.jpg", "NA", "dog"), ("images/é b.JPG", "007", "cat"), ("images/c.jpg", "Un café, 🐕", "dog")]
HEADER = ("file_name", "caption", "label")
CLEAN = 'file_name,caption,label\nimages/a.jpg,NA,dog\nimages/é b.JPG,007,cat\nimages/c.jpg,"Un café, 🐕",dog\n'
SEMICOLONS = "\n".join(";".join(row) for row in [HEADER, *ROWS])


def rows(dataset):
    return [(photo.id, *photo.captions, *photo.labels) for photo in dataset.photos]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        SEMICOLONS,
        "Captions for a.jpg to c.jpg\n" + CLEAN.replace("dog", "dog\0"),
        "sep=;\n" + SEMICOLONS,
        SEMICOLONS.replace(";", "\t"),
        SEMICOLONS.replace(";", " | "),
        CLEAN.replace("file_name,caption,label", " File Name , CAPTION,Labels "),
        "Photos,,\nExported by,the lab,\n\n" + CLEAN,
        CLEAN.replace("\n", "\n\n,,\n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("images/", "images\\"),
        CLEAN.replace("images/", "C:\\Users\\me\\Pictures\\"),
        CLEAN.replace("images/", "./IMAGES/"),
        CLEAN.replace("images/", ""),
        CLEAN.replace(".jpg", "").replace(".JPG", ""),
        CLEAN.replace("é", "e\u0301"),
        CLEAN.replace(',"Un café, 🐕",', ', "Un café,\n 🐕" , '),
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(make, text):
    dataset = read_dataset(make(PHOTOS | {"my table.csv": text}))
    assert (rows(dataset), dataset.skipped, dataset.layout) == (ROWS, (), "table")


@pytest.mark.parametrize("suffix", ["jsonl", "json", "parquet", "xlsx"])
def test_other_formats_read_like_csv(make, suffix):
    path = make(PHOTOS) / f"metadata.{suffix}"
    records = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
    if suffix == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), path)
    elif suffix == "xlsx":
        book = openpyxl.Workbook()
        book.active.append(["Read me first"])
        sheet = book.create_sheet("Data")
        for row in [["A title"], [], HEADER, *ROWS]:
            sheet.append(row)
        sheet["B5"], sheet["B5"].number_format = 7, "000"
        book.save(path)
    else:
        path.write_text(json.dumps(records) if suffix == "json" else "\n".join(map(json.dumps, records)))
    assert rows(read_dataset(path.parent)) == rows(read_dataset(path)) == ROWS


def test_the_projects_own_layout(make):
    row = {
        "file_name": "images/a.jpg",
        "split": "test",
        "captions": ["a  dog", "a dog"],
        "labels": ["dog, small"],
        "phrases": [{"text": "a dog", "boxes": [[0, 0.25, 0.5, 1]]}],
        "licence": "CC0",
        "author": "The lab",
    }
    (photo,) = read_dataset(make({"images/a.jpg": 1, "metadata.jsonl": json.dumps(row)})).photos
    assert (photo.split, photo.captions, photo.labels) == ("test", ("a dog", "a dog"), ("dog, small",))
    assert (photo.phrases, photo.credit) == ((Phrase("a dog", ((0, 0.25, 0.5, 1),)),), "The lab, CC0")


def test_imagefolder_with_a_folder_for_each_split(make):
    files = {}
    for seed, split in enumerate(["train", "validation", "test"]):
        files |= {f"{split}/1.jpg": seed, f"{split}/metadata.csv": f"file_name,text\n1.jpg,in {split}"}
    files["test/metadata.csv"] += "\n2.jpg,not the one in train"
    files |= {"train/2.jpg": 9, "train/metadata.csv": files["train/metadata.csv"] + "\n2.jpg,second"}
    dataset = read_dataset(make(files))
    assert {p.id: (p.split, *p.captions) for p in dataset.photos} == {
        "train/1.jpg": ("train", "in train"),
        "train/2.jpg": ("train", "second"),
        "validation/1.jpg": ("val", "in validation"),
        "test/1.jpg": ("test", "in test"),
    }
    assert [skip.where for skip in dataset.skipped] == ["test/metadata.csv, row 3"]


def test_rows_and_numbered_columns_merge_into_one_photo(make):
    text = "image,caption 1,Caption_2,tags,credit\na.jpg,one,two,x; y,me\nA.JPG,three,,y|z,me\n"
    (photo,) = read_dataset(make({"a.jpg": 1, "t.csv": text})).photos
    assert (photo.captions, photo.tags, photo.credit) == (("one", "two", "three"), ("x", "y", "z"), "me")


@pytest.mark.parametrize("cell", ["['a dog', 'b']", "['a dog' 'b']", '["a dog", "b"]'])
def test_lists_that_pandas_wrote_as_text(make, cell):
    (photo,) = read_dataset(make({"a.jpg": 1, "t.tsv": f"file\tcaptions\tlabels\na.jpg\t{cell}\t{cell}"})).photos
    assert photo.captions == photo.labels == ("a dog", "b")


def test_typed_quotes_and_commas_cost_no_row(make):
    text = 'file,caption\na.jpg,"Stop" on a sign\nb.jpg,"never closed\nc.jpg,1,000 dogs, running\n'
    dataset = read_dataset(make({"a.jpg": 1, "b.jpg": 2, "c.jpg": 3, "t.csv": text}))
    assert [p.captions[0] for p in dataset.photos] == ['"Stop" on a sign', '"never closed', "1,000 dogs, running"]


def test_a_table_without_a_header_keeps_its_first_row(make):
    dataset = read_dataset(make({"a.jpg": 1, "b.jpg": 2, "t.csv": "a.jpg;text\nb.jpg;a cat, asleep"}))
    assert rows(dataset) == [("a.jpg", "text"), ("b.jpg", "a cat, asleep")]


def test_each_bad_row_is_reported_with_its_number_and_reason(make, jpeg):
    lines = ["a.jpg,fine,x", "gone.jpg,a,x", "cut.jpg,a,x", ",a,x", "a.jpg,a,b,c", "1.jpg,a,x"]
    lines += [f"a.jpg,{'w' * 20_001},x", "https://example.org/z.jpg,a,x"]
    files = {"a.jpg": 1, "cut.jpg": jpeg(2)[:-150], "x/1.jpg": 3, "y/1.jpg": 4}
    dataset = read_dataset(make(files | {"t.csv": "\n".join(["file,caption,label", *lines])}))
    reasons = {skip.where: skip.reason for skip in dataset.skipped}
    causes = ["not found", "truncated", "names no photo", "4 cells", "x/1.jpg, y/1.jpg", "20,000", "web address"]
    assert rows(dataset) == [("a.jpg", "fine", "x")] and len(reasons) == len(causes) + 2
    for number, cause in enumerate(causes, 3):
        assert cause in reasons[f"t.csv, row {number}"]
    assert reasons["x/1.jpg"] == reasons["y/1.jpg"] == "No row or annotation names this photo."


def test_bad_json_lines_and_boxes_are_reported(make):
    row = {"file_name": "a.jpg", "text": 7, "phrases": [{"text": "a", "boxes": [[5, 5, 90, 90]]}]}
    dataset = read_dataset(make({"a.jpg": 1, "t.jsonl": json.dumps(row) + '\n[1]\n{"file_name": "b'}))
    assert rows(dataset) == [("a.jpg", "7")] and not dataset.photos[0].phrases
    assert sorted(skip.where for skip in dataset.skipped) == [f"t.jsonl, row {n}" for n in (1, 2, 3)]
    assert any("read as text" in note for note in dataset.notes)


def test_two_rows_never_share_a_file_found_by_name_alone(make):
    text = "file,caption\ncats/1.jpg,a cat\ndogs/1.jpg,a dog\nbirds/2.jpg,a bird"
    dataset = read_dataset(make({"1.jpg": 1, "2.jpg": 2, "t.csv": text}))
    assert rows(dataset) == [("2.jpg", "a bird")] and len(dataset.skipped) == 3


def test_an_ambiguous_caption_is_asked_about_and_can_be_chosen(make):
    root = make({"a.jpg": 1, "t.csv": "Bild,Title,Description\na.jpg,Rex,a dog"})
    with pytest.raises(EaanError, match="'Title' or 'Description'"):
        read_dataset(root)
    headers, guess = table_columns(root)
    assert headers == ["Bild", "Title", "Description"]
    assert (guess["file"], guess["caption"], guess["labels"]) == (["Bild"], ["Title", "Description"], [])
    assert rows(read_dataset(root, ReadOptions(columns=guess))) == [("a.jpg", "Rex", "a dog")]
    chosen = ReadOptions(columns={"caption": ["description"], "labels": ["Title"]})
    assert rows(read_dataset(root, chosen)) == [("a.jpg", "a dog", "Rex")]
    assert rows(read_dataset(root, ReadOptions(columns={"caption": []}))) == [("a.jpg",)]


def test_columns_are_offered_when_none_is_guessed_and_only_for_tables(make):
    headers, guess = table_columns(make({"7.jpg": 1, "t.csv": "Nr;Was\n7;Hund"}))
    assert headers == ["Nr", "Was"] and not any(guess.values())
    assert table_columns(make({"7.jpg": 1}, "bare")) is None


@pytest.mark.parametrize(
    ("files", "columns", "message"),
    [
        ({"t.csv": CLEAN.replace("🐕", "").encode("cp1252")}, {}, r"not UTF-8 text \(see line 3\)"),
        ({"t.csv": CLEAN.encode("utf-16")}, {}, "not UTF-8"),
        ({"metadata.csv": "x,y\n1,2"}, {}, "No column of metadata.csv names the photos"),
        ({"captions.csv": "file,caption\nz.jpg,a"}, {}, "z.jpg was not found"),
        ({"t.csv": "left,right\na.jpg,c.jpg"}, {}, "'left' or 'right'"),
        ({"t.csv": CLEAN}, {"caption": ["words"]}, "no column 'words'"),
        ({"t.csv": CLEAN}, {"colour": ["label"]}, "not a column role"),
        ({"t.csv": CLEAN, "u.csv": CLEAN.replace("NA", "a dog")}, {}, "several tables: t.csv, u.csv"),
        ({"captions.xlsx": "not a workbook"}, {}, "could not be read as an Excel"),
        ({"t.xls": b"\xd0\xcf\x0c\0images/a.jpg\2"}, {}, "Save it as .xlsx"),
        ({"metadata.parquet": "not parquet"}, {}, "could not be read as Parquet"),
    ],
)
def test_the_message_names_the_cause(make, files, columns, message):
    with pytest.raises(EaanError, match=message):
        read_dataset(make(PHOTOS | files), ReadOptions(columns=columns))


def test_an_oversized_table_is_refused(make, monkeypatch):
    monkeypatch.setattr("eaan.data.source.text.MAX_TABLE_BYTES", 10)
    with pytest.raises(EaanError, match="the limit for a table"):
        read_dataset(make(PHOTOS | {"t.csv": CLEAN}))


@pytest.mark.parametrize(
    ("name", "content"), [("t.jsonl", [{"image": "a.jpg", "text": "a dog"}]), ("captions.json", {"a.jpg": ["a dog"]})]
)
def test_other_shapes_of_json(make, name, content):
    assert rows(read_dataset(make({"a.jpg": 1, name: json.dumps(content, indent=1)}))) == [("a.jpg", "a dog")]


def test_imagefolder_with_one_table_above_the_splits(make):
    names = ["test/1.jpg", "test/2.jpg", "train/3.jpg", "val/4.jpg"]
    files = {name: seed for seed, name in enumerate(names)} | {"metadata.csv": "\n".join(["file_name", *names])}
    assert [photo.split for photo in read_dataset(make(files)).photos] == ["test", "test", "train", "val"]


@pytest.mark.parametrize("quote", ["", '"'])
@pytest.mark.parametrize("header", ["file,caption\n", "id,caption\n", ""])
def test_a_row_with_a_huge_cell_is_skipped_and_listed(make, header, quote):
    suffix = "" if header.startswith("id") else ".jpg"
    table = f"{header}a{suffix},A dog\nb{suffix},{quote}{'long ' * 27_000}{quote}\nc{suffix},A cat"
    dataset = read_dataset(make({"a.jpg": 1, "b.jpg": 2, "c.jpg": 3, "t.csv": table}))
    assert rows(dataset) == [("a.jpg", "A dog"), ("c.jpg", "A cat")]
    assert "longer than the limit" in dataset.skipped[0].reason


def test_half_an_emoji_is_replaced_wherever_it_stands(make):
    record = r'{"file": "a.jpg", "caption": "\ud83d\udc36 \ud83d", "by \udc36": "\ud83d", "phrases": [{"text": []}]}'
    (photo,) = read_dataset(make({"a.jpg": 1, "t.jsonl": record})).photos
    assert (photo.captions, photo.columns.filled()) == (("🐶 ?",), {"by ?": "?"})
