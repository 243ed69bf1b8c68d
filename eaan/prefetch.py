"""Decoding the next photos while the encoders work on these."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Decoded = TypeVar("Decoded")


def prefetched(
    items: Sequence[Item], decode: Callable[[Item], Decoded], size: int, threads: int = 4
) -> Iterator[list[Decoded]]:
    """Batches of this size, in order. The next is decoded in threads while the caller has this one."""
    with ThreadPoolExecutor(threads, "decoders") as decoders:
        upcoming = decoders.map(decode, items[:size])
        for first in range(0, len(items), size):
            decoded = list(upcoming)
            upcoming = decoders.map(decode, items[first + size : first + 2 * size])
            yield decoded
