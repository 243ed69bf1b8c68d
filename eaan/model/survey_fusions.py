"""The joint representations of Guo, Wang and Wang's survey (2019). Equation numbers are the survey's."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.model.fusion import OpenFusion, Side, Widths
from eaan.model.layers import mlp
from eaan.model.settings import Settings

TENSOR_WIDTH = 48  # of each modality, before the outer product
SKETCH_WIDTH = 2048
ROOT_FLOOR = 1e-2  # keeps the square root's slope finite at zero


class AdditiveFusion(OpenFusion):
    """Equation 1, with tanh for f. A missing modality adds nothing."""

    def __init__(self, settings: Settings, photo: Widths, text: Widths) -> None:
        super().__init__(settings, photo, text)
        self.mlp = nn.Sequential(nn.Linear(self.photo_dim + self.text_dim, settings.dim, bias=False))  # w1 beside w2

    def forward(self, photo: Tensor, text: Tensor) -> Tensor:
        return torch.tanh(self.mlp(self.drop(torch.cat([photo, text], dim=1))))


class TensorFusion(OpenFusion):
    """Equation 2 for two modalities, then an MLP (Zadeh and others, 2017).

    A missing modality's code is zero. Its appended 1 then passes the other's code on alone.
    """

    def __init__(self, settings: Settings, photo: Widths, text: Widths) -> None:
        super().__init__(settings, photo, text)
        self.photo = nn.Linear(self.photo_dim, TENSOR_WIDTH, bias=False)
        self.text = nn.Linear(self.text_dim, TENSOR_WIDTH, bias=False)
        self.mlp = mlp(((TENSOR_WIDTH + 1) ** 2, *settings.hidden, settings.dim), nn.ReLU)

    def forward(self, photo: Tensor, text: Tensor) -> Tensor:
        a, b = (F.pad(code, (0, 1), value=1) for code in (self.photo(self.drop(photo)), self.text(self.drop(text))))
        return self.mlp((a[:, :, None] * b[:, None]).flatten(1))


class CountSketch(nn.Module):
    """Ψ: each input is added to one random output, with a random sign."""

    places: Tensor
    signs: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.register_buffer("places", torch.randint(SKETCH_WIDTH, (inputs,)))
        self.register_buffer("signs", 2.0 * torch.randint(2, (inputs,)) - 1)

    def forward(self, rows: Tensor) -> Tensor:
        signed = rows.float() * self.signs
        return signed.new_zeros(len(rows), SKETCH_WIDTH).index_add(1, self.places, signed)


class BilinearFusion(OpenFusion):
    """Equation 3, then a signed square root, L2 normalisation and an MLP (Fukui and others, 2016).

    A missing modality's sketch is the unit impulse, which a convolution leaves the other unchanged by.
    """

    def __init__(self, settings: Settings, photo: Widths, text: Widths) -> None:
        super().__init__(settings, photo, text)
        self.photo, self.text = CountSketch(self.photo_dim), CountSketch(self.text_dim)
        self.mlp = mlp((SKETCH_WIDTH, *settings.hidden, settings.dim), nn.ReLU)

    def pool(self, photo: Tensor, text: Tensor) -> Tensor:
        """Φ, the sketch of the outer product: (n, sketch)."""
        return torch.fft.irfft(torch.fft.rfft(self.photo(photo)) * torch.fft.rfft(self.text(text)), SKETCH_WIDTH)

    def _read(self, sketch: Tensor) -> Tensor:
        rooted = sketch * (sketch.abs() + ROOT_FLOOR).rsqrt()
        return self.mlp(self.drop(SKETCH_WIDTH**0.5 * F.normalize(rooted))).float()  # entries of about unit size

    def forward(self, photo: Tensor, text: Tensor) -> Tensor:
        return self._read(self.pool(photo, text))

    def photo_alone(self, photos: Side) -> Tensor:
        return self._read(self.photo(self.summary("photo", photos, None)))

    def text_alone(self, texts: Side) -> Tensor:
        return self._read(self.text(self.summary("text", texts, None)))
