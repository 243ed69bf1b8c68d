"""The description, title and keywords that a photo carries in its XMP, IPTC, EXIF or PNG metadata."""

import re
from contextlib import suppress
from xml.etree import ElementTree

from PIL import ExifTags, Image, IptcImagePlugin

from eaan.errors import EaanError

Metadata = dict[str, list[str]]  # by field: description, title or keywords. The surest source comes first.

_DUBLIN_CORE = "{http://purl.org/dc/elements/1.1/}"
_XMP = {"description": "description", "title": "title", "keywords": "subject"}
_IPTC = {"description": (2, 120), "title": (2, 5), "keywords": (2, 25)}
_WINDOWS = {
    "description": ExifTags.Base.XPComment,
    "title": ExifTags.Base.XPTitle,
    "keywords": ExifTags.Base.XPKeywords,
}
_BRANDS = (
    "canon|casio|dji|fujifilm|gopro|huawei|kodak|konica|leica|lg|minolta|nikon|nokia|novatek|olympus|panasonic|pentax"
    "|ricoh|samsung|sanyo|sony|vivitar"
)
_MODES = "nor|hdr|sdr|edf|dav|cof|mde|qrf|rpt|ptr|bt[fry]|[fr]bt|bs[ht]|bdr|bmd|fsh|nfd|frem|bhdp|cuva"  # Huawei's
_BOILERPLATE = re.compile(
    "|".join(
        [
            r"(\S+ ){0,2}digital (still |game |video )?(camera|image|photo)",
            rf"({_BRANDS})( (camera|pictures|image|dsc|csc|techwin))*|\w+ dsc|.* co\.,? ?ltd\.?",
            rf"(?-i:_?(oz|fz|front|[frp]|pt)?({_MODES})({_MODES}|pl|mdn|y|[A-Z]{{2}})?(_\w+)?|mon|burst|smart|_[a-z]+)",
            r"default|untitled|screenshot|image|picture|photo|scanner|picasa|applemark|hellomoto|smartcapture",
            r"exif[_ ]jpeg\w*|oplus_\d+|dcf 1\.0|dvc [\d.]+ hdmi|binary comment|my beautiful picture|maker.*e-ve",
            r"(created|processed|edited) (with|by imlib).*|creator: .*|lead technologies .*|file written by .*",
            r"[^\s=]+=\S*( [^\s=]+=\S*)*|(\w+ ?:[^;]*; ?){2}.*|<.*>|\{.*",  # settings, as phones dump them
            r"(\w:\\)?dcim[\\/\d].*|[\w-]+\.\w{3,4}|(_?(img|dsc[nf]?|pict|pxl|dji|gopr|sam|p))[_-]?\d{4}[\w-]*",
            r"[\W\d_]*",
        ]
    ),
    re.IGNORECASE,
)


def is_boilerplate(text: str) -> bool:
    """True for what cameras, phones and programs write where a description or a title belongs."""
    return bool(_BOILERPLATE.fullmatch(" ".join(text[:300].split())))


def metadata_in(image: Image.Image) -> Metadata:
    exif = image.getexif()
    found = []
    with suppress(EaanError):  # damaged metadata costs no photo
        xmp = xmp_metadata(image.info["xmp"]) if image.info.get("xmp") else {}
        found += [(field, text) for field, texts in xmp.items() for text in texts]
    with suppress(OSError, SyntaxError, ValueError, TypeError, IndexError):
        iptc = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
        for field, tag in _IPTC.items():
            values = iptc.get(tag) or []
            found += [(field, _decoded(value)) for value in (values if isinstance(values, list) else [values])]
    if isinstance(description := exif.get(ExifTags.Base.ImageDescription), str):
        found.append(("description", _decoded(description.encode("latin-1", "replace"))))  # as Pillow decoded it
    for field, number in _WINDOWS.items():
        text = _decoded(exif.get(number), "utf-16-le")
        found += [(field, part) for part in (text.split(";") if field == "keywords" else [text])]
    found += [(field, str(image.info.get(field.title(), ""))) for field in ("description", "title")]  # PNG's
    make, model = (str(exif.get(tag, "")).strip("\0 ") for tag in (ExifTags.Base.Make, ExifTags.Base.Model))
    metadata: Metadata = {}
    for field, text in found:
        if text.strip("\0 \r\n") not in ("", make, model, f"{make} {model}"):
            metadata.setdefault(field, []).append(text.strip("\0 \r\n"))
    return metadata


def xmp_metadata(packet: bytes | str) -> Metadata:
    """Dublin Core's fields. The default language comes first."""
    try:
        root = ElementTree.fromstring(packet.rstrip(b"\0 ") if isinstance(packet, bytes) else packet)
    except (ElementTree.ParseError, ValueError, LookupError, TypeError) as error:
        raise EaanError(f"The XMP could not be read: {error}.") from None
    metadata: Metadata = {}
    for field, name in _XMP.items():
        texts = [text for element in root.iter(_DUBLIN_CORE + name) for text in element.itertext()]
        texts += [element.get(_DUBLIN_CORE + name, "") for element in root.iter()]  # the short form
        if any(map(str.strip, texts)):
            metadata[field] = [text.strip() for text in texts if text.strip()]
    return metadata


def _decoded(value: object, encoding: str = "utf-8") -> str:
    with suppress(UnicodeError):
        return value.decode(encoding) if isinstance(value, bytes) else ""
    return ""
