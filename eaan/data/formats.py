"""Naming the formats that are not read, by a file's extension or its first bytes."""

import re
from typing import NamedTuple


class Format(NamedTuple):
    name: str
    suffixes: str
    signature: bytes = b""  # an expression for its first bytes
    advice: str = "Convert it to JPEG or PNG."
    holds_text: bool = False  # which might be the dataset's captions

    def refusal(self, file: str) -> str:
        return f"{file} is in an unsupported format: {self.name}. {self.advice}"


_RAW = "3fr arw cr2 cr3 crw dcr dng erf fff gpr iiq kdc mef mos mrw nef nrw orf pef raf raw rw2 rwl sr2 srf srw x3f"
_VIDEO = "3gp avi flv insv lrv m2ts m4v mkv mov mp4 mpeg mpg mts mxf webm wmv"
_UNSUPPORTED = (
    Format("camera RAW", _RAW, rb"FUJIFILMCCD|IIRO|IIU\0|....ftypcrx ", "Export it as JPEG from your photo editor."),
    Format("JPEG XL", "jxl", rb"\xff\x0a|....JXL "),
    Format("JPEG 2000", "jp2 j2k j2c jpf jpx", rb"\xff\x4f\xff\x51|....jP  "),
    Format("JPEG XR", "jxr wdp", rb"II\xbc"),
    Format("Photoshop", "psd psb", rb"8BPS"),
    Format("GIMP or Krita", "xcf kra ora", rb"gimp xcf"),
    Format("Netpbm", "pbm pgm ppm pnm pam pfm", rb"P[1-7]\s"),
    Format("OpenEXR or Radiance HDR", "exr hdr", rb"v/1\x01|#\?RADIANCE"),
    Format("TGA, PCX, DDS or QOI", "tga pcx dds qoi"),
    Format("icon", "ico icns"),
    Format("SVG", "svg svgz", rb".*<svg"),
    Format("EPS, AI or WMF", "eps ai wmf emf", rb"%!PS"),
    Format("DICOM", "dcm dicom", rb".{128}DICM"),
    Format("NIfTI, NRRD or MetaImage", "nii nii.gz nrrd mha mhd"),
    Format("FITS", "fits fit fts", rb"SIMPLE  ="),
    Format("a microscope's own", "czi lif lsm mrxs nd2 ndpi oib svs"),
    Format("a kind of TIFF", "", rb"II[*+]\0|MM\0[*+]"),  # as with many bands. The usual kinds open.
    Format("PDF", "pdf", rb"%PDF", "Export its pages as PNG."),
    Format("video", _VIDEO, rb"....ftyp(qt  |isom|mp4)", "Export its frames as JPEG or PNG."),
    Format("an archive", "zip 7z rar", rb"PK\x03\x04", "Unpack it first.", holds_text=True),
    Format(
        "arrays or a database",
        "npy npz h5 hdf5 mat mdb tfrecord tfrecords tfrec arrow",
        advice="Save its photos as JPEG or PNG files, and its text as a table.",
        holds_text=True,
    ),
    Format("a web page", "", rb"(?i)\s*<(!doctype )?html", "Download the photo again."),
    Format("a Git LFS pointer", "", rb"version https://git-lfs", "Run `git lfs pull`."),
)
_BY_SUFFIX = {suffix: kind for kind in _UNSUPPORTED for suffix in kind.suffixes.split()}


def unsupported(name: str) -> Format | None:
    stem, _, suffix = name.strip().lower().rpartition(".")
    if suffix == "gz":
        suffix = f"{stem.rpartition('.')[2]}.gz"
    return _BY_SUFFIX.get(suffix) if stem else None


def recognise(start: bytes) -> Format | None:
    """The format of a file that did not open as a photo, whatever its name."""
    return next((kind for kind in _UNSUPPORTED if kind.signature and re.match(kind.signature, start, re.DOTALL)), None)
