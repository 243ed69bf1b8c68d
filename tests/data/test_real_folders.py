"""Folders as cameras, phones, storage devices and photo managers leave them."""

import io

import pytest
from PIL import ExifTags, Image, PngImagePlugin

from eaan.data.photos import load_photo
from eaan.data.reading import read_dataset
from eaan.data.source.embedded import is_boilerplate
from eaan.errors import EaanError


def photo(level, kind="JPEG", size=(24, 16), **options):
    file = io.BytesIO()
    Image.new("RGB", size, (20 * level, 0, 0)).save(file, kind, **options)
    return file.getvalue()


def exif(**tags):
    data = Image.Exif()
    data.update({ExifTags.Base[tag]: value for tag, value in tags.items()})
    return data


def xmp(**fields):
    lists = {name: "".join(f"<r:li>{text}</r:li>" for text in texts) for name, texts in fields.items()}
    body = "".join(f"<dc:{name}><r:Bag>{items}</r:Bag></dc:{name}>" for name, items in lists.items())
    return f'<r:RDF xmlns:r="urn:rdf" xmlns:dc="http://purl.org/dc/elements/1.1/">{body}</r:RDF>'


def test_what_cameras_write_is_no_caption():
    by_camera = (
        "hdr|_cuva|oznorWO|mde_soft|fbthdr|sdr_HDRB|rbsh|SAMSUNG CAMERA PICTURES|SONY DSC|GE DIGITAL CAMERA|DCF 1.0"
        "|Mode=1.Frames=9|filter: 0; touch: (-1, -1); hdr: off|C:\\DCIM\\100GOPRO\\G1.JPG|IMG_1234|2024-05-01 10:30"
        '|<Digimax i5>|{"sensor": "rear"}|Exif_JPEG_420|Processed with VSCO|Untitled'
    )
    by_people = (
        "dog|sky|Dave|Norway|fern|BMW|Nora|for|My Canon lens|A digital camera on a desk|E = mc2|東京|Picture of me"
    )
    assert [text for text in by_camera.split("|") if not is_boilerplate(text)] == []
    assert [text for text in by_people.split("|") if is_boilerplate(text)] == []


def test_keywords_are_tags_and_a_title_stands_in_for_a_description(make):
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "A chart")
    windows = exif(XPTitle="Café\0".encode("utf-16-le"), XPKeywords="cup;spoon\0".encode("utf-16-le"))
    files = {
        "1.jpg": photo(1, xmp=xmp(description=["A kite"], subject=["old"]).encode()),
        "1.jpg.xmp": xmp(title=["Kite day"], subject=["kite", "field"]),
        "2.jpg": photo(2, exif=exif(ImageDescription="oznor")),
        "2.xmp": xmp(title=["A boat"]),
        "3.jpg": photo(3, exif=exif(ImageDescription="ZX-5", Model="ZX-5"), xmp=xmp(subject=["lamp"]).encode()),
        "4.jpg": photo(4, exif=windows),
        "4.xmp": "<cut",
        "5.png": photo(5, "PNG", pnginfo=text),
    }
    dataset = read_dataset(make(files))
    assert [(*p.captions, p.tags) for p in dataset.photos] == [
        ("A kite", ("kite", "field")),
        ("A boat", ()),
        (("lamp",),),
        ("Café", ("cup", "spoon")),
        ("A chart", ()),
    ]
    assert any("'oznor'" in note for note in dataset.notes) and dataset.skipped[0].where == "4.xmp"
    captioned = read_dataset(make({"1.txt": "A dog"}))
    assert not any(p.tags for p in captioned.photos) and any("Keywords" in note for note in captioned.notes)


def test_thumbnails_caches_and_bins_are_passed_over_with_a_note(make):
    places = (
        "dog/@eaDir/1.jpg|#recycle/dog|@Recycle|$RECYCLE.BIN/S-1-5|.Trash-1000/files|.private|PRIVATE/M4ROOT/THMBNL"
        "|Cat Previews.lrdata/A|My.photoslibrary/resources/derivatives|Takeout/Google Photos/Trash|CaptureOne/Cache"
    )
    files = {f"{place}/x.jpg": 9 for place in places.split("|")}
    files |= {"made/CACHEDIR.TAG": "", "made/x.jpg": 9, "thumbs/.immich": "", "thumbs/x.jpg": 9}
    files |= {"Trash/files/x.jpg": 9, "Trash/info/x.jpg.trashinfo": "", "__MACOSX/._1.jpg": "", ".git/HEAD": ""}
    files |= {"dog/Thumbnails/1_thumb.jpg": photo(1, size=(12, 8)), "dog/1.jpg": 1, "cat/2.jpg": 2}
    dataset = read_dataset(make(files))
    assert ([p.id for p in dataset.photos], dataset.skipped) == (["cat/2.jpg", "dog/1.jpg"], ())
    assert "#recycle/" in dataset.notes[0] and "and 10 more" in dataset.notes[0]


def test_a_folder_with_an_ordinary_name_is_read(make):
    names = ["trash", "Trash can", "thumbs", "cache", "recycled", "previews", "@anna", "#sunset", "fist"]
    dataset = read_dataset(make({f"{name}/1.jpg": seed for seed, name in enumerate(names)}))
    assert dataset.label_counts == dict.fromkeys(names, 1)


@pytest.mark.parametrize(
    ("photos", "labels"),
    [
        ("train/a/images/1 train/b/images/2 val/images/3 test/unknown/4", "a b - -"),
        ("train/images/a/1 train/images/b/2 val/b/3 val/a/4", "a b b a"),
        ("train/bus/1 train/train/2 test/train/3", "bus train train"),
        ("seg_train/seg_train/a/1 seg_train/seg_train/b/2 seg_test/seg_test/a/3 seg_pred/seg_pred/4", "a b a -"),
        ("train/train/1 train/train/2 test1/test1/3", "- - -"),
        ("train/images/1 train/masks/1 val/images/2 val/masks/2", "- - - -"),
        ("rex/front rex/back tom/front tom/back", "- - - -"),
        ("rex/rex tom/tom", "- -"),
        ("dog/rex/front cat/tom/front", "dog cat"),
        ("patient_1/1 patient_1/2 patient_2/1 patient_2/2", "- - - -"),
        ("DCIM/100CANON/1 DCIM/101CANON/2", "- -"),
        ("bullet_train/1 test_tube/2", "bullet_train test_tube"),
        ("photos/1 drawings/2", "photos drawings"),
    ],
)
def test_folders_of_a_split_or_a_record_are_not_classes(make, photos, labels):
    names = [f"{name}.jpg" for name in photos.split()]
    found = {p.id: "".join(p.labels) or "-" for p in read_dataset(make({n: s for s, n in enumerate(names)})).photos}
    assert [found[name] for name in names] == labels.split()


def test_a_folder_with_one_photo_and_its_document_is_no_class(make):
    assert read_dataset(make({"rex/1.jpg": 1, "rex/a.md": "", "tom/2.jpg": 2, "tom/a.md": ""})).label_counts == {}


def test_folders_that_differ_only_in_their_split_are_splits(make):
    dataset = read_dataset(make({"cars_train/1.jpg": 1, "cars_val/2.jpg": 2, "cars_test/3.jpg": 3}))
    assert [photo.split for photo in dataset.photos] == ["test", "train", "val"]


@pytest.mark.parametrize(
    ("files", "inside", "named"),
    [
        ({"a.NEF": photo(1, "TIFF"), "b.ARW": "x", "notes.txt": "Day one"}, "", "camera RAW"),
        ({"a.NEF": "x"}, "a.NEF", "camera RAW"),
        ({"a.dng": photo(1, "TIFF"), "t.csv": "file,caption\na.dng,A dog"}, "", "camera RAW"),
        ({"x/a.jxl": "x", "t.csv": "shot,caption\na.jxl,A dog"}, "", "JPEG XL"),
        ({"x/a.dcm": "x", "metadata.csv": "id,caption\na,A lung"}, "", "DICOM"),
        ({"a.mp4": "x", "captions.json": '[{"file": "a.mp4", "caption": "A dog"}]'}, "", "video"),
        ({"a.jpg": b"\xff\x0a" + bytes(20)}, "", "JPEG XL"),
        ({"a.jpg": "version https://git-lfs.github.com/spec/v1"}, "", "Git LFS"),
        ({"photos.7z": "x"}, "", "archive"),
        ({"a.xyz": "x"}, "", r"\.xyz"),
    ],
)
def test_an_unsupported_file_is_named_by_its_format(make, files, inside, named):
    with pytest.raises(EaanError, match=f"unsupported.*{named}") as refusal:
        read_dataset(make(files) / inside)
    assert "not found" not in str(refusal.value) and "no photo files" not in str(refusal.value)


def test_a_yaml_leads_only_to_a_folder_that_has_its_photos(make):
    make({"2.jpg": 2}, "other")
    root = make({"1.jpg": 1, "1.txt": "0 0.5 0.5 0.2 0.2", "data.yaml": "path: ..\ntrain: images\nnames: [dog]"})
    assert [photo.id for photo in read_dataset(root / "data.yaml").photos] == ["1.jpg"]


def test_a_broken_yaml_is_named(make):
    root = make({"1.jpg": 1, "1.txt": "0 0.5 0.5 0.2 0.2", "data.yaml": "names:\n\t0: dog"})
    assert any("not valid YAML" in note for note in read_dataset(root).notes)
    with pytest.raises(EaanError, match=r"not valid YAML.*line 2"):
        read_dataset(root / "data.yaml")


def test_unsupported_files_among_photos_are_listed(make):
    table = "file,caption\na.HIF,A dog\nb,A cat"
    dataset = read_dataset(make({"a.HIF": photo(1, "HEIF"), "raw/b.CR3": "x", "t.csv": table}))
    assert [p.id for p in dataset.photos] == ["a.HIF"]
    assert ["camera RAW" in one.reason for one in (*dataset.skipped, *dataset.unread)] == [True, True]
    with pytest.raises(EaanError, match="camera RAW"):
        load_photo(photo(1, "TIFF"), "upload.nef")
