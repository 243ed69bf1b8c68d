"""Folders as cameras, phones, storage devices and photo managers leave them."""

import io

from PIL import ExifTags, Image, PngImagePlugin

from eaan.data.reading import read_dataset
from eaan.data.source.embedded import is_boilerplate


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
    assert any("'oznor'" in note for note in dataset.notes)
    captioned = read_dataset(make({"1.txt": "A dog"}))
    assert not any(p.tags for p in captioned.photos) and any("Keywords" in note for note in captioned.notes)
