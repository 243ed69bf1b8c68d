import json

import pytest

from eaan.data.dataset import Phrase
from eaan.data.reading import ReadOptions, read_dataset
from eaan.errors import EaanError


def values(dataset, field):
    return {photo.id: getattr(photo, field) for photo in dataset.photos}


def test_bare_photos(make):
    dataset = read_dataset(make({"a.JPG": 1, "b.jpeg": 2, "._a.JPG": "x", "Thumbs.db": "x", "film.mov": "x"}))
    assert (dataset.layout, dataset.skipped) == ("photos", ())
    assert values(dataset, "captions") == {"a.JPG": (), "b.jpeg": ()}
    assert "(video) were not read: film.mov" in dataset.notes[-2] and dataset.notes[-1].startswith("No photo has a")


def test_text_files_beside_photos(make):
    files = {"a.jpg": 1, "A.TXT": "\ufeffone\r\n\r\ntwo", "b.png": 2, "b.png.txt": "NA", "c.jpg": 3}
    dataset = read_dataset(make(files | {"d.jpg": 4, "d.txt": b"caf\xe9", "lost.txt": "no photo"}))
    assert dataset.layout == "sidecar"
    assert values(dataset, "captions") == {"a.jpg": ("one", "two"), "b.png": ("NA",), "c.jpg": (), "d.jpg": ()}
    assert [skip.where for skip in dataset.skipped] == ["d.txt"]
    assert any("lost.txt" in note for note in dataset.notes)


def test_a_folder_for_each_class(make):
    dataset = read_dataset(make({"all/bus/1.jpg": 1, "all/train/1.jpg": 2, "all/bus/old/2.jpg": 3, "0.jpg": 4}))
    assert (dataset.layout, dataset.label_counts) == ("classes", {"bus": 2, "train": 1})


def test_class_folders_inside_split_folders(make):
    dataset = read_dataset(make({"train/dog/1.jpg": 1, "valid/cat/1.jpg": 2, "test/dog/1.jpg": 3}))
    assert [(p.split, *p.labels) for p in dataset.photos] == [("test", "dog"), ("train", "dog"), ("val", "cat")]


def coco_files(subset, first=1):
    images = [{"id": n, "file_name": f"{n}.jpg", "width": 200, "height": 100, "license": 4} for n in (first, 9)]
    common = {"images": images, "licenses": [{"id": 4, "name": "Attribution License"}]}
    captions = [{"image_id": first, "caption": text} for text in ("A dog.\n", "Two apples")]
    boxes = [(18, [20, 10, 80, 40]), (53, [100, 50, 110, 50]), (53, [0, 0, 20, 20]), (18, [5, 5, 0, 0])]
    instances = {
        "annotations": [{"image_id": first, "category_id": c, "bbox": box} for c, box in boxes],
        "categories": [{"id": 18, "name": "dog"}, {"id": 53, "name": "apple"}],
    }
    return {
        f"annotations/captions_{subset}.json": json.dumps(common | {"annotations": captions}),
        f"annotations/instances_{subset}.json": json.dumps(common | instances),
        f"annotations/person_keypoints_{subset}.json": json.dumps(common | instances),
    }


@pytest.mark.parametrize("inside", ["", "annotations/captions_val2017.json"])
def test_coco(make, inside):
    root = make(coco_files("val2017") | coco_files("train2017", 2) | {"val2017/1.jpg": 1})
    dataset = read_dataset(root / inside)
    (photo,) = dataset.photos
    assert (dataset.layout, dataset.name, photo.id) == ("coco", "set", "val2017/1.jpg")
    assert (photo.captions, photo.labels) == (("A dog.", "Two apples"), ("apple", "dog"))
    assert photo.phrases == (
        Phrase("an apple", ((0.5, 0.5, 1, 1), (0, 0, 0.1, 0.2))),
        Phrase("a dog", ((0.1, 0.1, 0.5, 0.5),)),
    )
    assert photo.credit == "Attribution License"
    missing, empty_box = dataset.skipped
    assert "box of 'a dog'" in empty_box.reason and missing.reason == "9.jpg was not found."


def test_coco_subsets_are_splits(make):
    photos = {"val2017/1.jpg": 1, "train2017/1.jpg": 2}
    dataset = read_dataset(make(coco_files("val2017") | coco_files("train2017") | photos))
    assert values(dataset, "split") == {"train2017/1.jpg": "train", "val2017/1.jpg": "val"}


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"images": [{"id": 1}], "annotations": []}', "'file_name' is missing"), ('{"images": [{"', "not valid JSON")],
)
def test_broken_coco_names_the_cause(make, text, message):
    with pytest.raises(EaanError, match=message):
        read_dataset(make({"1.jpg": 1, "captions.json": text}))


def test_flickr8k(make):
    tokens = 'a.jpg#0\tA dog .\na.jpg#1\t" Hi " , #1 | x\nb.jpg#0\tB\nc.jpg#0\tC\nd.jpg#0\tD\n'
    tokens += "e.jpg.1#0\tE\nnonsense"
    files = {f"Flicker8k_Dataset/{name}.jpg": seed for seed, name in enumerate("abcd")}
    files |= {"Flickr8k_text/Flickr8k.token.txt": tokens}
    for split, name in [("train", "a"), ("dev", "b"), ("test", "c")]:
        files[f"Flickr8k_text/Flickr_8k.{split}Images.txt"] = f"{name}.jpg\n"
    files["Flickr8k_text/Flickr8k.lemma.token.txt"] = "a.jpg#0\tlemmas"
    dataset = read_dataset(make(files))
    assert (dataset.layout, dataset.photos[0].captions) == ("flickr", ("A dog .", '" Hi " , #1 | x'))
    assert [photo.split for photo in dataset.photos] == ["train", "val", "test", "train"]
    assert sorted(skip.where[-6:] for skip in dataset.skipped) == ["line 6", "line 7"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("results_20130124.token", '1.jpg#0\t"A" dog , wet\n1.jpg#1\t2 dogs'),
        ("results.csv", 'image_name| comment_number| comment\n1.jpg| 0| "A" dog , wet\n1.jpg| 1   2 dogs'),
        ("Flickr8k.token.txt", '"1.jpg#0";"""A"" dog , wet"\n1.jpg#1;2 dogs'),
        ("captions.txt", 'image,caption\n1.jpg,"""A"" dog , wet"\n1.jpg,2 dogs'),
    ],
)
def test_flickr_caption_files_as_they_circulate(make, name, text):
    dataset = read_dataset(make({"flickr30k-images/1.jpg": 1, name: text}))
    assert (dataset.photos[0].captions, dataset.skipped) == (('"A" dog , wet', "2 dogs"), ())


VOC = """<annotation><filename>000005.jpg</filename><source><flickrid>325991873</flickrid></source>
<owner><flickrid>someone</flickrid></owner><size><width>200</width><height>100</height></size>
<object><name>person</name><difficult>1</difficult>
<part><name>hand</name><bndbox><xmin>3</xmin><ymin>3</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></part>
<bndbox><xmin>1</xmin><ymin>11</ymin><xmax>100</xmax><ymax>100.0</ymax></bndbox></object></annotation>"""
VOC_FILES = {"VOC2007/Annotations/000005.xml": VOC, "VOC2007/JPEGImages/000005.jpg": 1}


def test_voc(make):
    files = {"VOC2007/SegmentationClass/000005.png": 2, "VOC2007/ImageSets/Main/val.txt": "000005\n"}
    dataset = read_dataset(make(VOC_FILES | files | {"VOC2007/Annotations/000006.xml": VOC[:90]}))
    (photo,) = dataset.photos
    assert (dataset.layout, photo.id, photo.split) == ("voc", "VOC2007/JPEGImages/000005.jpg", "val")
    assert (photo.labels, photo.phrases) == (("person",), (Phrase("a person", ((0, 0.1, 0.5, 1),)),))
    assert [skip.where for skip in dataset.skipped] == [
        "VOC2007/Annotations/000006.xml",
        "VOC2007/SegmentationClass/000005.png",
    ]


def snap_xml(*photos):
    xml = ""
    for number, tags, labels in photos:
        xml += f'<photo id="{number}"><title>Title &amp; {number}</title><description>X</description><tags>'
        xml += "".join(f"<tag>{tag}</tag>" for tag in tags) + "</tags><labels>"
        xml += "".join(f'<label source="PASCAL">{label}</label>' for label in labels) + "</labels></photo>"
    return f"<photos>{xml}</photos>"


def test_snap_finds_photos_by_flickr_id(make):
    xml = snap_xml((325991873, "xy", ["person"]), (11, "x", []), (22, "", ["cat"]), (33, "", []))
    dataset = read_dataset(make(VOC_FILES | {"11_0123456789.jpg": 2, "0001_22.jpg": 3, "photosPASCAL.xml": xml}))
    assert [(p.id, p.captions, p.tags, p.labels) for p in dataset.photos] == [
        ("VOC2007/JPEGImages/000005.jpg", ("Title & 325991873",), ("x", "y"), ("person",)),
        ("11_0123456789.jpg", ("Title & 11",), ("x",), ()),
        ("0001_22.jpg", ("Title & 22",), (), ("cat",)),
    ]
    assert (dataset.layout, [skip.where for skip in dataset.skipped]) == ("snap", ["photosPASCAL.xml, photo 33"])


def test_the_papers_filter(make, monkeypatch):
    monkeypatch.setattr("eaan.data.assembly.paper_filter.TAG_SET_SIZE", 1)
    xml = snap_xml((1, "xy", "L"), (2, "x", "L"), (3, "z", "L"), (4, "", "L"), (5, "z", ""), (6, "z", ""))
    root = make({f"{n}.jpg": n for n in range(1, 7)} | {"photosMIR.xml": xml})
    dataset = read_dataset(root, ReadOptions(paper_filter=True))
    assert values(dataset, "tags") == {"1.jpg": ("x",), "2.jpg": ("x",)}
    assert [skip.where for skip in dataset.skipped] == ["3.jpg", "4.jpg", "5.jpg", "6.jpg"]
    with pytest.raises(EaanError, match="both a label and a tag"):
        read_dataset(root, ReadOptions(paper_filter=True, layout="photos"))


def test_mirflickr(make):
    files = {"mirflickr/im1.jpg": 1, "mirflickr/im10.jpg": 2, "mirflickr/meta/exif/exif1.txt": "-Make"}
    files |= {"mirflickr/meta/tags/tags1.txt": "sun\r\nsea\r\n", "mirflickr/meta/tags/tags10.txt": ""}
    files |= {"ann/sky.txt": "1\r\n10\r\n", "ann/dog.txt": "10\n", "ann/dog_r1.txt": "1", "ann/README.txt": "Hi"}
    dataset = read_dataset(make(files))
    assert (dataset.layout, dataset.skipped) == ("mirflickr", ())
    assert [(p.captions, p.tags, p.labels) for p in dataset.photos] == [
        (("sun, sea",), ("sun", "sea"), ("sky",)),
        ((), (), ("dog", "sky")),
    ]
    assert read_dataset(dataset.root, ReadOptions(paper_filter=True)).label_counts == {"dog": 1}


NUS = {
    "ImageList/Imagelist.txt": "actor\\0001_11.jpg\r\nactor\\0002_22.jpg\r\nzoo\\0001_33.jpg\r\n",
    "ImageList/TrainImagelist.txt": "actor\\0001_11.jpg\nactor\\0002_22.jpg",
    "ImageList/TestImagelist.txt": "zoo\\0001_33.jpg",
    "Concepts81.txt": "person\nsky\n",
    "Groundtruth/AllLabels/Labels_person.txt": "1\n1\n0\n",
    "Groundtruth/AllLabels/Labels_sky.txt": "0\n0\n1\n",
    "Groundtruth/TrainTestLabels/Labels_sky_Test.txt": "1\n",
    "NUS_WID_Tags/All_Tags.txt": "11      man  hat\n22      lost\n33\n",
}


@pytest.mark.parametrize("folders", [("Flickr/actor", "Flickr/zoo"), ("images", "images")])
def test_nus_wide_stays_aligned_when_a_photo_is_missing(make, folders):
    dataset = read_dataset(make(NUS | {f"{folders[0]}/0001_11.jpg": 1, f"{folders[1]}/0001_33.jpg": 2}))
    assert [(p.split, p.tags, p.labels) for p in dataset.photos] == [
        ("train", ("man", "hat"), ("person",)),
        ("test", (), ("sky",)),
    ]
    assert (dataset.layout, [s.where for s in dataset.skipped]) == ("nus-wide", ["ImageList/Imagelist.txt, line 2"])


def test_nus_wide_refuses_lists_of_unequal_length(make):
    with pytest.raises(EaanError, match="has 2 rows and the image list has 3"):
        read_dataset(make(NUS | {"Groundtruth/AllLabels/Labels_sky.txt": "0\n1\n"}))


@pytest.mark.parametrize("concepts", ["number\tname\n0\tSpring\n1\tIndoor\n", "Spring\nIndoor", '1;"Indoor"\n0;Spring'])
def test_imageclef(make, concepts):
    files = {"photos/a.jpg": 1, "photos/b.jpg": 2, "concepts_2011.txt": concepts}
    files |= {"trainset_gt_annotations.txt": "a.jpg 0 0", "testset_GT_annotations.TXT": "b.jpg 1 1\nb.jpg 1"}
    dataset = read_dataset(make(files | {"trainset_gt_annotations_corrected.txt": "a.jpg 0 1"}))
    assert [(p.split, *p.labels) for p in dataset.photos] == [("test", "Spring", "Indoor"), ("train", "Indoor")]
    assert (dataset.layout, [s.where for s in dataset.skipped]) == ("imageclef", ["testset_GT_annotations.TXT, line 2"])


def test_an_empty_coco_file_is_not_passed_over(make):
    files = coco_files("val2017") | {"val2017/1.jpg": 1, "annotations/captions_val2017.json": ""}
    notes = " ".join(read_dataset(make(files)).notes)
    assert "captions_val2017.json is not valid JSON" in notes and "No photo has a caption" not in notes
