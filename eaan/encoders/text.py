"""A frozen text encoder: texts in, a pooled vector and a vector for each whole word out."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from eaan.data.captions import MAX_WORDS, punctuated_words, words
from eaan.encoders.base import Encoded, padded
from eaan.encoders.runtime import Runtime
from eaan.encoders.spec import EncoderSpec

REMEMBERED_WORDS = 50_000


class TextEncoder(Protocol):
    bytes: int  # of its weights

    def words_read(self, text: str) -> int:
        """How many of the text's first words fit."""

    def __call__(self, texts: Sequence[str]) -> Encoded: ...


class Tokenization(NamedTuple):
    tokenize: Callable[[str], list[int]]  # with special tokens, cut to the context, and without padding
    full_padding: int | None = None  # the id that fills the whole context, for a model that was trained so


class TransformerEncoder:
    """A text is tokenised as one string. Any tokenizer serves, since words are found by tokenising its prefixes."""

    def __init__(self, spec: EncoderSpec, runtime: Runtime, tokenization: Tokenization) -> None:
        assert spec.text
        self.preprocessing, self.word_features = spec.text, spec.tokens
        self.tokenize, self.full_padding = tokenization
        self.runtime = runtime  # of token ids and their attention mask
        self.bytes = self.runtime.bytes
        self.known_words: dict[str, Tensor] = {}

    def _pieces(self, text: str) -> list[str]:
        """The text as the tokenizer gets it, cut after each word."""
        if self.preprocessing.punctuation:
            pieces = punctuated_words(text)
        else:
            pieces = [word if place == 0 else f" {word}" for place, word in enumerate(words(text))]
        return pieces if self.word_features == "none" else pieces[:MAX_WORDS]

    def _ids(self, pieces: Sequence[str]) -> list[int]:
        text = "".join(pieces)
        return self.tokenize(text.lower() if self.preprocessing.lowercase else text)

    def words_read(self, text: str) -> int:
        pieces = self._pieces(text)
        return self._count(pieces, self._ids(pieces))

    def _count(self, pieces: list[str], ids: list[int]) -> int:
        if len(ids) < self.preprocessing.context:
            return len(pieces)
        return 1 + bisect_left(range(len(pieces)), True, key=lambda last: self._ids(pieces[: last + 1]) == ids)

    def __call__(self, texts: Sequence[str]) -> Encoded:
        pieces = [self._pieces(text) for text in texts]
        ids = [self._ids(some) for some in pieces]
        counts = [self._count(*both) for both in zip(pieces, ids, strict=True)]
        pooled, tokens = self._run(ids)
        if self.word_features == "none":
            return padded(pooled, [torch.zeros(count, 0) for count in counts])
        if self.word_features == "alone":
            return padded(pooled, self._alone([words(text)[:count] for text, count in zip(texts, counts, strict=True)]))
        rows = zip(pieces, counts, ids, tokens, strict=True)
        return padded(pooled, [self._in_context(some[:count], own, features) for some, count, own, features in rows])

    def _run(self, ids: list[list[int]]) -> tuple[Tensor, Tensor]:
        length = max(map(len, ids)) if self.full_padding is None else self.preprocessing.context
        rows = [
            row + [row[-1] if self.full_padding is None else self.full_padding] * (length - len(row)) for row in ids
        ]
        mask = torch.arange(length) < torch.tensor([[len(row)] for row in ids])
        return self.runtime(torch.tensor(rows), mask.long())

    def _in_context(self, pieces: list[str], ids: list[int], tokens: Tensor) -> Tensor:
        """Each word is the mean of its tokens. Words that share a token, as in Japanese, each get it."""
        ends = []
        for count in range(len(pieces) + 1):
            same = [own == other for own, other in zip(ids[:-1], self._ids(pieces[:count]), strict=False)]
            ends.append([*same, False].index(False))  # the last token ends the text, and is no word's
        return torch.stack([tokens[start : max(end, start + 1)].mean(0) for start, end in pairwise(ends)])

    def _alone(self, texts: list[list[str]]) -> list[Tensor]:
        """Each word is a text of its own. In context, "a" takes on its whole sentence, and draws the attention."""
        known = {} if len(self.known_words) > REMEMBERED_WORDS else self.known_words
        new = list(dict.fromkeys(word for text in texts for word in text if word not in known))
        if new:
            known.update(zip(new, self._run([self._ids([word]) for word in new])[0], strict=True))
        self.known_words = known
        return [torch.stack([known[word] for word in text]) for text in texts]
