"""The paper's text encoder, from a file as GloVe publishes them: a word and its numbers on each line."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from eaan.data.captions import words
from eaan.encoders.base import Encoded, padded
from eaan.errors import EaanError


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        with file.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                fields = line.split(maxsplit=2)
                is_header = len(fields) == 2 and all(field.isdigit() for field in fields)  # word2vec's
                if fields and not is_header:
                    yield number, line
    except UnicodeDecodeError:
        raise EaanError(f"{file} is not UTF-8 text. Use the unzipped .txt vectors file.") from None


def vector_size(file: Path) -> int:
    for _, line in _lines(file):
        return len(line.split()) - 1
    raise EaanError(f"{file} holds no word vectors.")


def read_vectors(file: Path) -> dict[str, np.ndarray]:
    size, vectors = vector_size(file), {}
    for number, line in _lines(file):
        fields = line.split()
        word, numbers = " ".join(fields[:-size]), fields[-size:]  # some of GloVe's words hold spaces
        try:
            vector = np.array(numbers, dtype=np.float32)
        except ValueError:
            vector = np.empty(0, dtype=np.float32)
        if size < 1 or len(vector) != size or not np.isfinite(vector).all():
            raise EaanError(f"Line {number} of {file} is not a word followed by {size} numbers.")
        vectors[word] = vector
    return vectors


class GloveEncoder:
    """An unknown word is a zero vector, and a text is the mean of its words."""

    def __init__(self, file: Path) -> None:
        self.vectors = read_vectors(file)
        self.unknown = np.zeros(vector_size(file), dtype=np.float32)
        self.bytes = len(self.vectors) * self.unknown.nbytes

    def words_read(self, text: str) -> int:
        return len(words(text))

    def _vector(self, word: str) -> np.ndarray:
        return self.vectors.get(word, self.vectors.get(word.lower(), self.unknown))

    def __call__(self, texts: Sequence[str]) -> Encoded:
        tokens = [torch.from_numpy(np.stack([self._vector(word) for word in words(text)])) for text in texts]
        return padded(torch.stack([one.mean(0) for one in tokens]), tokens)
