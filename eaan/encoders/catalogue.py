"""From an encoder's name to its spec. A built-in name needs no torch and no network."""

from pathlib import Path
from typing import Any

from eaan.encoders.downloads import list_repository
from eaan.encoders.spec import EncoderPair, EncoderSpec, Modality, PhotoPreprocessing, TextPreprocessing
from eaan.errors import EaanError
from eaan.files import file_digest
from eaan.progress import Progress, quiet

PREFIXES = ("hf", "timm", "open_clip")  # of any other model
_FROM_FILE = ("dinov2", "vgg19", "glove")
_WEIGHTS = ("model.safetensors",)
_TOWER = ("config.json", "model.safetensors")
_TEXT_TOWER = ("config.json", "tokenizer.json", "model.safetensors")
_IMAGENET: dict[str, Any] = {"mean": (0.485, 0.456, 0.406), "deviation": (0.229, 0.224, 0.225)}
_SIGLIP_PHOTO = PhotoPreprocessing(side=224, mean=(0.5, 0.5, 0.5), deviation=(0.5, 0.5, 0.5))
_SIGLIP: dict[str, Any] = {
    "family": "siglip",
    "title": "SigLIP",
    "repository": "google/siglip-base-patch16-224",
    "revision": "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    "pooled_dim": 768,
    "token_dim": 768,
}
_SIGLIP2 = _SIGLIP | {
    "title": "SigLIP 2",
    "repository": "google/siglip2-base-patch16-224",
    "revision": "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
}
_SPECS = (  # their sizes are stated so that pages need not load them; any other encoder's are measured
    EncoderSpec(
        kind="dinov2",
        family="dinov2",
        title="DINOv2-S",
        repository="timm/vit_small_patch14_dinov2.lvd142m",
        revision="4610ca143709d58a633b6397a74412c2c3842454",
        files=_WEIGHTS,
        photo=PhotoPreprocessing(side=196, **_IMAGENET),
        pooled_dim=768,
        token_dim=384,
        grid=14,
    ),
    EncoderSpec(
        kind="vgg19",
        family="vgg19",
        title="VGG19",
        repository="timm/vgg19.tv_in1k",
        revision="",  # the hub's current one is recorded on first use
        files=_WEIGHTS,
        photo=PhotoPreprocessing(side=224, **_IMAGENET),
        pooled_dim=4096,
        token_dim=512,
        grid=14,
    ),
    EncoderSpec(kind="siglip", files=_TOWER, photo=_SIGLIP_PHOTO, grid=14, **_SIGLIP),
    EncoderSpec(kind="siglip2", files=_TOWER, photo=_SIGLIP_PHOTO, tokens="aligned", grid=14, **_SIGLIP2),
    EncoderSpec(
        kind="minilm",
        family="transformers",
        title="MiniLM-L6",
        repository="sentence-transformers/all-MiniLM-L6-v2",
        revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        files=_TEXT_TOWER,
        text=TextPreprocessing(context=256, punctuation=False),
        pooling="mean",
        tokens="alone",
        pooled_dim=384,
        token_dim=384,
    ),
    EncoderSpec(kind="glove", family="glove", title="GloVe", revision=""),  # the vectors file sets the sizes
    EncoderSpec(
        kind="siglip-text",
        files=_TEXT_TOWER,
        text=TextPreprocessing(context=64, punctuation=False, pad_token="</s>"),
        **_SIGLIP,
    ),
    EncoderSpec(
        kind="siglip2-text",
        files=("config.json", "tokenizer.model", "model.safetensors"),  # tokenizer.json takes 1 s and 400 MB to load
        text=TextPreprocessing(context=64, lowercase=True, pad_token="<pad>"),
        **_SIGLIP2,
    ),
)
BUILT_IN = {spec.kind: spec for spec in _SPECS}


def resolve(name: str, modality: Modality, progress: Progress = quiet) -> EncoderSpec:
    """Pin a name, such as `dinov2`, `glove:vectors.txt` or `timm:resnet50.a1_in1k`, to exact weights."""
    kind, _, location = name.partition(":")
    if kind in PREFIXES:
        from eaan.encoders.describing import describe

        return describe(kind, location, modality, progress)
    known = [spec.kind for spec in _SPECS if spec.modality == modality]
    if kind not in known:
        other = "timm:NAME or hf:NAME" if modality == "photo" else "hf:NAME"
        raise EaanError(
            f"There is no {modality} encoder named {kind!r}. Choose from {', '.join(known)}, or give {other}."
        )
    spec = BUILT_IN[kind]
    if location:
        return _from_file(spec, location)
    if not spec.repository:
        raise EaanError(f"{spec.title} needs its vectors file: name it as {kind}:PATH.")
    return spec.model_copy(update={"revision": spec.revision or list_repository(spec.repository)[0]})


def resolve_anchor(name: str, progress: Progress = quiet) -> EncoderPair:
    """Both towers of a pretrained model: `siglip2`, `hf:NAME_OR_FOLDER` or `open_clip:NAME`."""
    if name == "siglip2":
        return EncoderPair(BUILT_IN["siglip2"], without_words(BUILT_IN["siglip2-text"]))
    from eaan.encoders.describing import describe_anchor

    kind, _, location = name.partition(":")
    return describe_anchor(kind, location, progress)


def without_words(spec: EncoderSpec) -> EncoderSpec:
    """An anchor uses only a text's pooled vector."""
    return spec.model_copy(update={"tokens": "none", "token_dim": 0})


def _from_file(spec: EncoderSpec, location: str) -> EncoderSpec:
    if spec.kind not in _FROM_FILE:
        raise EaanError(f"{spec.title} comes from the model hub. Name it as {spec.kind}, or a folder as hf:FOLDER.")
    file = Path(location).expanduser().resolve()
    if not file.is_file():
        raise EaanError(f"The {spec.title} encoder could not be loaded: {file} is not a file.")
    changes: dict[str, Any] = {"file": file, "files": (), "revision": file_digest(file)}
    if spec.family == "glove":
        from eaan.encoders.families.glove import vector_size

        changes["pooled_dim"] = changes["token_dim"] = vector_size(file)
    return spec.model_copy(update=changes)
