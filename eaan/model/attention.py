"""The attention branches. Both weigh the tokens of one modality by a context from the other.

Either form of the logits is a dot product between a key for each token and one query, so every photo can be
scored against every text in one matrix product.
"""

from fractions import Fraction

import torch
from torch import Tensor, nn
from torch.nn import functional as F

COMMON = 256  # c and s, which the paper does not give
SCALE = 25.0  # of the cosine logits
SOFTNESS = 3.0  # a softer maximum spreads the training signal over the whole of an object
BEST_SHARE = Fraction(3, 196)  # of the regions, whose mean logit says whether a text is present


class Branch(nn.Module):
    """A subclass gives `keys(tokens)` and `query(context)`."""

    word_softness = 1.0  # divides the words' logits

    def forward(self, keys: Tensor, query: Tensor) -> Tensor:
        return logits(keys, query)

    def word_weights(self, logits: Tensor, mask: Tensor) -> Tensor:
        """β of equation 9."""
        return weights(logits / self.word_softness, mask)


class GatedAttention(Branch):
    """Equations 1 to 4 for regions, and 6 to 9 for words. The softmax cancels their biases b_α and b_β."""

    def __init__(self, token_dim: int, context_dim: int) -> None:
        super().__init__()
        self.part = nn.Linear(token_dim, COMMON)
        self.context = nn.Linear(context_dim, COMMON)
        self.kernel = nn.Parameter(torch.randn(COMMON) / COMMON**0.5)

    def keys(self, tokens: Tensor) -> Tensor:
        """Equations 1 and 6."""
        return torch.tanh(self.part(tokens))

    def query(self, context: Tensor) -> Tensor:
        """Equations 2 and 7, times the 1 × 1 kernel of equations 4 and 9."""
        return torch.tanh(self.context(context)) * self.kernel


class CosineAttention(Branch):
    """The repaired logits: a scaled cosine between the unprojected token and the projected context."""

    word_softness = SOFTNESS  # or one word takes it all

    def __init__(self, token_dim: int, context_dim: int) -> None:
        super().__init__()
        self.context = nn.Linear(context_dim, token_dim)

    def keys(self, tokens: Tensor) -> Tensor:
        return tokens * torch.linalg.vector_norm(tokens, dim=-1, keepdim=True).clamp(min=1e-6).reciprocal()

    def query(self, context: Tensor) -> Tensor:
        return SCALE * F.normalize(self.context(context), dim=-1)


class KeylessAttention(Branch):
    """The survey's equations 30 to 32 (Long and others, 2018): one learned vector scores the tokens, in any context."""

    def __init__(self, token_dim: int, context_dim: int) -> None:
        super().__init__()
        self.vector = nn.Parameter(torch.zeros(token_dim))

    def keys(self, tokens: Tensor) -> Tensor:
        return tokens

    def query(self, context: Tensor) -> Tensor:
        return self.vector.repeat(len(context), 1)


ATTENTIONS: dict[str, type[GatedAttention | CosineAttention | KeylessAttention]] = {
    "gated": GatedAttention,
    "cosine": CosineAttention,
    "keyless": KeylessAttention,
    "slot": CosineAttention,  # for the regions; the words get `social.SlotAttention`
}


def _each_row(rows: Tensor, matrices: Tensor) -> Tensor:
    """(n, k) and (n, k, m) give (n, m), and either n may be 1.

    Nothing is left to broadcasting, which MPS miscomputes in a product (pytorch/pytorch#180201).
    """
    rows = rows.to(matrices.dtype)
    if len(matrices) == 1:
        return (rows @ matrices[0]).float()
    if rows.is_cuda:  # where a batched outer product, such as this one's gradient, needs gcc (pytorch/pytorch#196977)
        return (rows[..., None] * matrices).sum(1, dtype=torch.float32)
    return (rows.expand(len(matrices), -1).contiguous()[:, None] @ matrices).squeeze(1).float()


def logits(keys: Tensor, query: Tensor) -> Tensor:
    """Equations 3 and 8, summed by the kernel: (n, tokens, c) and (n, c) give (n, tokens). Keys may have n = 1."""
    return _each_row(query, keys.mT)


def weights(logits: Tensor, mask: Tensor) -> Tensor:
    """The softmax of equations 4 and 9. Padding gets exactly none."""
    return logits.masked_fill(~mask, -torch.inf).softmax(-1)


def uniform(mask: Tensor) -> Tensor:
    """The second case of equations 14 and 15, which is also average pooling."""
    return mask / mask.sum(-1, keepdim=True)


def weighted_sum(tokens: Tensor, weights: Tensor) -> Tensor:
    """Equations 5 and 10."""
    return _each_row(weights, tokens)


def evidence(logits: Tensor, mask: Tensor) -> Tensor:
    """A soft maximum over the tokens (axis 1): how well the best of them answer the query."""
    if not mask.all():
        logits = logits.masked_fill(~mask, -torch.inf)
    return SOFTNESS * ((logits / SOFTNESS).logsumexp(1).float() - mask.sum(1).log())


def presence(logits: Tensor) -> Tensor:
    """The mean of the best regions' logits, on the last axis."""
    best = int(BEST_SHARE * logits.shape[-1])
    return logits.topk(best).values.mean(-1) if best > 1 else logits.amax(-1)


def smoothed(logits: Tensor, grid: int, deviation: float) -> Tensor:
    """Average each region's logit with its neighbours' under a Gaussian. A sample of the regions has no grid."""
    if not (deviation and grid):
        return logits
    line = torch.arange(grid, device=logits.device)
    kernel = (-((line[:, None] - line) ** 2) / (2 * deviation**2)).softmax(1)
    down = logits.view(-1, grid, grid).mT.reshape(-1, grid) @ kernel.T
    return (down.view(-1, grid, grid).mT.reshape(-1, grid) @ kernel.T).view(len(logits), -1).float()


def centred(logits: Tensor, grid: int, strength: float) -> Tensor:
    """Photographers put their subject near the middle, so regions lose by their squared distance from it."""
    if not grid:
        return logits
    squares = torch.linspace(-1, 1, grid, device=logits.device) ** 2
    return logits - strength * (squares[:, None] + squares).flatten()
