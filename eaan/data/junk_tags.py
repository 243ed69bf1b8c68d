"""Real tags of other photos, as noise in a caption."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import BaseModel

from eaan.data.corruptions import seeded
from eaan.data.dataset import Dataset, Photo
from eaan.errors import EaanError


class JunkTags(BaseModel):
    uses: dict[str, int]  # how often each tag was used, and so how often it is drawn
    count: int = 8  # for each caption

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """From the photos' tags, or else from their captions' parts between commas."""
        lists = (photo.tags or ",".join(photo.captions).split(",") for photo in dataset.split("train"))
        uses = Counter(tag.strip() for tags in lists for tag in tags if tag.strip())
        if not uses:
            raise EaanError(f"{dataset.name} has no tags to draw junk from.")
        return cls(uses=dict(sorted(uses.items())))

    def added_to(self, photos: Sequence[Photo]) -> list[Photo]:
        """A photo gets the same tags every time."""
        tags, uses = np.array(list(self.uses)), np.array(list(self.uses.values()))
        noisy = []
        for photo in photos:
            junk = ", ".join(seeded("junk tags", photo.digest).choice(tags, self.count, p=uses / uses.sum()))
            noisy.append(replace(photo, captions=tuple(f"{caption} {junk}" for caption in photo.captions)))
        return noisy
