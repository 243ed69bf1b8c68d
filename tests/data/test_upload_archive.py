import errno
import io
import stat
import zipfile

import pytest

from eaan.data.archive import store_upload
from eaan.data.origin import retitle
from eaan.data.reading import read_dataset
from eaan.errors import EaanError


def files_in(folder):
    return sorted(
        path.relative_to(folder).as_posix()
        for path in folder.rglob("*")
        if path.is_file() and path.name != "files.jsonl"
    )


def test_a_zip_loses_its_wrapping_and_clutter(zipped, own_workspace):
    files = {"pets/": "", "pets/t.csv": "file,caption\nimages/é.jpg,a dog", "pets\\images\\e\u0301.jpg": 1}
    files |= {"__MACOSX/pets/._t.csv": "x", "pets/.DS_Store": "x"}
    folder = store_upload([("My pets.ZIP", zipped(files))])
    assert folder.parent == own_workspace / "uploads" and folder.name.startswith("My-pets-")
    assert files_in(folder) == [".eaan-origin.json", "images/é.jpg", "t.csv"]
    assert read_dataset(folder).photos[0].captions == ("a dog",)


def test_photos_with_a_table_of_local_paths(jpeg):
    files = [("a.jpg", io.BytesIO(jpeg(1))), ("t.csv", io.BytesIO(b"file,caption\n/home/me/pets/a.jpg,a dog"))]
    assert read_dataset(store_upload(files)).photos[0].captions == ("a dog",)


def test_the_same_files_are_kept_once_under_their_own_title(zipped, jpeg):
    first = store_upload([("My pets.zip", zipped({"pets/a.jpg": 1, "pets/b.jpg": 2}))])
    assert store_upload([("b.jpg", io.BytesIO(jpeg(2))), ("a.jpg", io.BytesIO(jpeg(1)))]) == first
    other = store_upload([("a.jpg", io.BytesIO(jpeg(2))), ("b.jpg", io.BytesIO(jpeg(1)))])
    assert [read_dataset(folder).name for folder in (first, other)] == ["My pets", "2 photos"]
    retitle(first, "Cats")
    assert read_dataset(first).name == "Cats" and len(list(first.parent.iterdir())) == 2


@pytest.mark.parametrize("name", ["../x.jpg", "a/../../x.jpg", "..\\x.jpg", "{tmp}/x.jpg", "C:\\x.jpg"])
def test_nothing_is_written_outside(zipped, tmp_path, name):
    name = name.format(tmp=tmp_path)
    for upload in [("a.zip", zipped({"a.jpg": 1, name: 2})), (name, io.BytesIO(b"x"))]:
        with pytest.raises(EaanError, match="outside the upload's folder"):
            store_upload([upload])
    assert files_in(tmp_path) == []


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 1), ("MAX_FILES", 4), ("MAX_UNPACKED_BYTES", 4999)])
def test_limits_are_checked_before_anything_is_written(zipped, monkeypatch, own_workspace, limit, value):
    monkeypatch.setattr(f"eaan.data.source.unpacking.{limit}", value)
    with pytest.raises(EaanError, match="limit"):
        store_upload([("a.zip", zipped({f"{n}.txt": "0" * 1000 for n in range(5)}))])
    assert not own_workspace.exists()


def test_bad_uploads_name_the_cause_and_leave_nothing(zipped, tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = stat.S_IFLNK << 16
    stored = zipped({"a.txt": "first", "b.txt": "second"}, zipfile.ZIP_STORED).getvalue()
    for message, upload in {
        "cut short": [("a.zip", io.BytesIO(stored[:-30]))],
        "b.txt is damaged": [("a.zip", io.BytesIO(stored.replace(b"second", b"sekond")))],
        "not UTF-8": [("a.zip", io.BytesIO(stored.replace(b"a.txt", b"\x82.txt")))],
        "is a link": [("a.zip", zipped({link: "target"}))],
        "Two files are called a.jpg": [("a.jpg", io.BytesIO(b"1")), ("a.jpg", io.BytesIO(b"2"))],
        "holds no files": [("a.zip", zipped({".DS_Store": "x"}))],
        "not a zip": [("a.tar.gz", io.BytesIO(b"x"))],
    }.items():
        with pytest.raises(EaanError, match=message):
            store_upload(upload)
    assert files_in(tmp_path) == []


def test_a_full_disk_leaves_earlier_uploads_whole(zipped, monkeypatch):
    earlier = store_upload([("a.zip", zipped({"a.jpg": 1}))])

    def full(source, copy):
        copy.write(b"part")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("eaan.data.archive.shutil.copyfileobj", full)
    with pytest.raises(EaanError, match="No space left"):
        store_upload([("b.jpg", io.BytesIO(b"x"))])
    assert list(earlier.parent.iterdir()) == [earlier] and files_in(earlier) == [".eaan-origin.json", "a.jpg"]
