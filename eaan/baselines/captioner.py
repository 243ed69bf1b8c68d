"""A caption decoder with soft attention over regions. Equation numbers are those of Guo, Wang and Wang's survey."""

from collections import Counter
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.baselines.base import Ladder, Point, dropout_from
from eaan.baselines.parts import PartBaseline, PartPairs, part_scale
from eaan.baselines.training import minimise, seeded
from eaan.data.captions import all_words
from eaan.encoders.base import Encoded
from eaan.model import attention
from eaan.model.scaling import Standardiser

BATCH = 64
EMBEDDING, HIDDEN, COMMON = 128, 256, 64
MAX_VOCABULARY, MAX_LENGTH = 2000, 16  # words
END, UNKNOWN, PADDING = 0, 1, -100  # END also starts a caption
State = tuple[Tensor, Tensor]


class Captioner(nn.Module):
    def __init__(self, scale: Standardiser, vocabulary: Sequence[str], dim: int, dropout: float) -> None:
        super().__init__()
        self.vocabulary = ["", "", *vocabulary]
        self.numbers = {word: number for number, word in enumerate(vocabulary, 2)}
        self.encoder = nn.Sequential(
            scale, nn.Linear(len(scale.mean), dim), nn.LayerNorm(dim, elementwise_affine=False)
        )
        self.first_state = nn.Linear(dim, 2 * HIDDEN)
        self.key, self.query = nn.Linear(dim, COMMON), nn.Linear(HIDDEN, COMMON)
        self.gate = nn.Linear(HIDDEN, 1)
        self.embedding = nn.Embedding(len(self.vocabulary), EMBEDDING)
        self.embedding.weight.data *= 0.3
        self.cell = nn.LSTMCell(EMBEDDING + dim, HIDDEN)
        self.deep = nn.Linear(HIDDEN + dim, EMBEDDING)
        self.output = nn.Sequential(nn.Tanh(), nn.Dropout(dropout), nn.Linear(EMBEDDING, len(self.vocabulary)))

    def numbered(self, captions: Sequence[str]) -> Tensor:
        """(n, length): each caption's words, its end unless it was cut, and padding."""
        rows = [[*(self.numbers.get(word, UNKNOWN) for word in all_words(text.lower())), END] for text in captions]
        return nn.utils.rnn.pad_sequence([torch.tensor(row[: MAX_LENGTH + 1]) for row in rows], True, PADDING)

    def start(self, regions: Tensor, count: int) -> State:
        hidden, memory = torch.tanh(self.first_state(regions.mean(1))).float().expand(count, -1).chunk(2, dim=1)
        return hidden, memory

    def step(self, regions: Tensor, keys: Tensor, last: Tensor, state: State) -> tuple[Tensor, Tensor, State]:
        """What `output` turns into the next word's logits, the attention (equations 26 to 28), and the next state."""
        weights = (attention.logits(keys, self.query(state[0])) / COMMON**0.5).softmax(1)
        context = self.gate(state[0]).sigmoid() * attention.weighted_sum(regions, weights)
        word = self.embedding(last)
        state = self.cell(torch.cat([word, context], dim=1), state)
        return word + self.deep(torch.cat([state[0], context], dim=1)), weights, state

    def follow(self, photos: Encoded, words: Tensor) -> tuple[Tensor, Tensor]:
        """Each step's features and attention, given the true words before it. One photo may stand for all."""
        regions = self.encoder(photos.tokens)
        keys, state, steps = self.key(regions), self.start(regions, len(words)), []
        for last in F.pad(words[:, :-1], (1, 0), value=END).clamp(min=END).T:
            features, weights, state = self.step(regions, keys, last, state)
            steps.append((features, weights))
        return torch.stack([one[0] for one in steps], 1), torch.stack([one[1] for one in steps], 1)

    def forward(self, photos: Encoded, words: Tensor) -> Tensor:
        """Equation 13, summed over the pairs as in equation 12."""
        features, real = self.follow(photos, words)[0], words != PADDING
        return -F.cross_entropy(self.output(features[real]).float(), words[real], reduction="sum")

    def vector(self, photos: Encoded) -> Tensor:
        return self.encoder(photos.tokens).mean(1)

    def maps(self, photo: Encoded, phrases: Sequence[str]) -> Tensor:
        """(phrases, regions): the mean attention while it is made to write each phrase, after the first word."""
        words = self.numbered(phrases)
        weights = self.follow(photo, words)[1][:, 1:] * (words[:, 1:, None] != PADDING)
        return F.normalize(weights.sum(1), p=1)

    def write(self, photos: Encoded) -> list[str]:
        """A caption for each photo, by the likeliest known word at each step."""
        regions = self.encoder(photos.tokens)
        keys, state = self.key(regions), self.start(regions, len(regions))
        words = [torch.full((len(regions),), END)]
        for _ in range(MAX_LENGTH):
            features, _, state = self.step(regions, keys, words[-1], state)
            words.append(self.output(features).index_fill(1, torch.tensor(UNKNOWN), -torch.inf).argmax(1))
        rows = F.pad(torch.stack(words[1:], 1), (0, 1), value=END).tolist()
        return [" ".join(self.vocabulary[number] for number in row[: row.index(END)]) for row in rows]


def fit(pairs: PartPairs, dim: int, settings: Point, seed: int) -> Captioner:
    """It starts at each word's frequency. Learning those first would saturate its tanh layers."""
    counts = Counter(word for caption in pairs.captions for word in all_words(caption.lower()))
    vocabulary = [word for word, count in counts.most_common(MAX_VOCABULARY) if count > 1]
    with seeded(seed):
        model = Captioner(part_scale(pairs.photos), vocabulary, dim, settings["dropout"])
        uses = [len(pairs.captions), 1 + counts.total() - sum(map(counts.__getitem__, vocabulary))]  # END and UNKNOWN
        model.output[-1].bias = nn.Parameter(torch.tensor(uses + [counts[word] for word in vocabulary]).log())

        def loss() -> Tensor:
            photos, rows = pairs.sample(BATCH)
            return -model(photos, model.numbered([pairs.captions[row] for row in rows])) / len(rows)

        minimise([model], loss, settings["steps"], settings["rate"])
    return model.requires_grad_(False)


CAPTIONER = PartBaseline(
    name="caption-decoder",
    source="Xu and others (2015), Show, attend and tell, ICML.",
    simplification=(
        "A small LSTM with soft attention by a dot product, no doubly stochastic penalty, and greedy decoding. "
        "The probe gets its encoder's mean region, so unlike the other rows it sees no caption."
    ),
    ladders={"rate": Ladder.around(4e-3, 2), "dropout": dropout_from(0.1), "steps": Ladder.of_steps(400)},
    fit=fit,
)
