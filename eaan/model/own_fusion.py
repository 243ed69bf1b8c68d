"""A user's `class Fusion(nn.Module)`, inside the attention network. docs/own-method.md is its contract."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType

import torch
from torch import Tensor, nn

from eaan.errors import EaanError
from eaan.model.fusion import OpenFusion, Side, Widths
from eaan.model.fusion_files import FusionFile, fusion_file
from eaan.model.settings import Settings


@contextmanager
def _blamed(file: FusionFile) -> Iterator[None]:
    """An error in the user's code is shown with its line."""
    try:
        yield
    except Exception as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file.copy)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", None)
        place = f"{file.name}, line {line}" if line else file.name
        raise EaanError(f"{place}: {type(error).__name__}: {getattr(error, 'msg', error)}") from error


@cache
def _defined_in(file: FusionFile, source: bytes) -> type[nn.Module]:
    module = sys.modules[f"eaan_fusion_{file.digest}"] = ModuleType(f"eaan_fusion_{file.digest}")
    with _blamed(file):
        exec(compile(source, file.copy, "exec"), vars(module))
    found = getattr(module, "Fusion", None)
    if not (isinstance(found, type) and issubclass(found, nn.Module)):
        raise EaanError(f"{file.name} must define `class Fusion(nn.Module)`.")
    return found


class OwnFusion(OpenFusion):
    """Unless the user's class has `photo_alone` and `text_alone`, a learned vector stands in for what is missing."""

    def __init__(self, settings: Settings, photo: Widths, text: Widths) -> None:
        super().__init__(settings, photo, text)
        file = fusion_file(settings.fusion)
        assert file
        self.file, self.dim = file, settings.dim
        self.no_photo, self.no_text = nn.Parameter(torch.ones(self.photo_dim)), nn.Parameter(torch.ones(self.text_dim))
        self.own = self._build()

    def _build(self) -> nn.Module:
        source = self.file.source()
        with torch.random.fork_rng(devices=[]):  # or only a process's first run would feel the file's own draws
            kind = _defined_in(self.file, source)
        with _blamed(self.file):
            return kind(self.photo_dim, self.text_dim, self.dim)

    def _call(self, method: str, *inputs: Tensor) -> Tensor:
        with _blamed(self.file):
            output = getattr(self.own, method)(*map(self.drop, inputs))
        wanted = len(inputs[0]), self.dim
        if not isinstance(output, Tensor) or output.shape != wanted:
            got = f"shape {tuple(output.shape)}" if isinstance(output, Tensor) else type(output).__name__
            raise EaanError(f"{self.file.name} must return a tensor of shape (n, dim), here {wanted}, not {got}.")
        return output.float()

    def forward(self, photo: Tensor, text: Tensor) -> Tensor:
        return self._call("__call__", photo, text)

    def photo_alone(self, photos: Side) -> Tensor:
        photo = self.summary("photo", photos, None)
        if hasattr(self.own, "photo_alone"):
            return self._call("photo_alone", photo)
        return self(photo, self.no_text.repeat(len(photo), 1))

    def text_alone(self, texts: Side) -> Tensor:
        text = self.summary("text", texts, None)
        if hasattr(self.own, "text_alone"):
            return self._call("text_alone", text)
        return self(self.no_photo.repeat(len(text), 1), text)

    @torch.no_grad()
    def check(self) -> None:
        """Refuse a class that its stored weights would not bring back."""
        inputs = torch.randn(3, self.photo_dim), torch.randn(3, self.text_dim)
        first = self.eval()(*inputs)
        weights, self.own = self.own.state_dict(), self._build().eval()
        self.own.load_state_dict(weights)
        if not torch.allclose(first, self(*inputs), atol=1e-4, equal_nan=True):
            raise EaanError(
                f"{self.file.name} gives other vectors once it is saved and loaded. Keep random tensors with "
                "`register_buffer` and layers in an `nn.ModuleList`, and draw at random only while `self.training`."
            )
