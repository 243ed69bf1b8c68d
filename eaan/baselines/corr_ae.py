"""The correspondence autoencoder: one autoencoder a modality, with their codes pulled together."""

from torch import Tensor

from eaan.baselines.base import Baseline, Embed, Ladder, Point, PooledPairs, dropout_from, embed_towers, tower_width
from eaan.baselines.training import BATCH, minimise, mlp, seeded, squared_error, standardised_mlp

RATE = 2e-3
HIDDEN = 512


def fit(pairs: PooledPairs, dim: int, settings: Point, seed: int) -> Embed:
    """Minimise (1 - α) (photo error + text error) + α (distance between the codes).

    With `cross`, each code rebuilds the other modality instead of its own: the same paper's Corr-Cross-AE.
    """
    p, t, width, alpha = pairs.photo.shape[1], pairs.text.shape[1], tower_width(dim), settings["alpha"]
    with seeded(seed):
        photo, text = (standardised_mlp(inputs, HIDDEN, width, settings["dropout"]) for inputs in (p, t))
        photo_decoder, text_decoder = mlp(width, HIDDEN, p), mlp(width, HIDDEN, t)

        def loss() -> Tensor:
            x, y = pairs.sample(BATCH)
            a, b = photo(x), text(y)  # (batch, width)
            for_x, for_y = (b, a) if settings["cross"] else (a, b)
            reconstruction = squared_error(photo_decoder(for_x), x) + squared_error(text_decoder(for_y), y)
            return (1 - alpha) * reconstruction + alpha * squared_error(a, b)

        minimise([photo, text, photo_decoder, text_decoder], loss, settings["steps"], RATE)
    return embed_towers(photo, text, dim)


CORR_AE = Baseline(
    name="corr-ae",
    source="Feng, Wang and Li (2014), Cross-modal retrieval with correspondence autoencoder, ACM Multimedia",
    simplification=(
        "The basic and cross variants, with ReLU layers trained end to end in place of stacked RBMs. "
        "Codes are batch-normalised instead of logistic, so they cannot agree merely by shrinking. "
        "Errors are means over dimensions, so α does not have the scale of the original's."
    ),
    ladders={
        "cross": Ladder(0, (0, 1)),
        "alpha": Ladder(0.02, (0, 0.0007, 0.002, 0.007, 0.02, 0.07, 0.2, 0.5, 0.8, 0.95)),
        "dropout": dropout_from(0.1),
        "steps": Ladder.of_steps(500),
    },
    fit=fit,
)
