"""Deep canonically correlated autoencoders: DCCA, with each code also made to rebuild its own modality."""

from collections.abc import Sequence

from torch import Tensor

from eaan.baselines.base import (
    Baseline,
    Counted,
    Ladder,
    Point,
    PooledPairs,
    dropout_from,
    embed_towers,
    parameters_of,
    tower_width,
)
from eaan.baselines.dcca import BATCH, HIDDEN, RIDGE, total_correlation
from eaan.baselines.linear_cca import solve
from eaan.baselines.training import minimise, mlp, seeded, squared_error, standardised_mlp

RATE = 2e-3
DECODER_HIDDEN = 256
BATCH_RIDGE = 0.3


def objective(codes: Sequence[Tensor], rebuilt: Sequence[Tensor], inputs: Sequence[Tensor], weight: float) -> Tensor:
    """Each term is a mean over dimensions, so that one weight suits any widths."""
    errors = squared_error(rebuilt[0], inputs[0]) + squared_error(rebuilt[1], inputs[1])
    return weight * errors - total_correlation(codes[0], codes[1], BATCH_RIDGE) / codes[0].shape[1]


def fit(pairs: PooledPairs, dim: int, settings: Point, seed: int) -> Counted:
    width, sizes = tower_width(dim), (pairs.photo.shape[1], pairs.text.shape[1])
    with seeded(seed):
        photo, text = (standardised_mlp(size, HIDDEN, width, settings["dropout"]) for size in sizes)
        photo_decoder, text_decoder = (mlp(width, DECODER_HIDDEN, size) for size in sizes)

        def loss() -> Tensor:
            x, y = pairs.sample(BATCH)
            a, b = photo(x), text(y)
            return objective((a, b), (photo_decoder(a), text_decoder(b)), (x, y), settings["reconstruction"])

        minimise([photo, text, photo_decoder, text_decoder], loss, settings["steps"], RATE)
    align_photo, align_text, _ = solve(pairs.mapped(photo, text), width, RIDGE, power=2)
    embed = embed_towers(lambda x: align_photo(photo(x)), lambda y: align_text(text(y)), dim)
    return Counted(embed, parameters_of(photo, text))


DCCAE = Baseline(
    name="dccae",
    source="Wang, Arora, Livescu and Bilmes (2015), On deep multi-view representation learning, ICML.",
    simplification="Our DCCA's ReLU networks, trained by Adam, with one hidden layer in each decoder.",
    ladders={"reconstruction": Ladder.around(0.3, 5), "dropout": dropout_from(0.3), "steps": Ladder.of_steps(150)},
    fit=fit,
)
