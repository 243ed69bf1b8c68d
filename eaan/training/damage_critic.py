"""The variant `damage-critic`: in place of samples of a prior, the critic is shown the same pairs uncorrupted."""

import torch
from torch import Tensor

from eaan.device import autocast
from eaan.training.trainer import Trainer


class DamageCriticTrainer(Trainer):
    def advance(self) -> dict[str, float]:
        if self.adversarial:
            with torch.no_grad(), autocast(self.device):
                batch = self.next_batch(views=0)
                photos, texts = self.network.encode_photos(batch.photos), self.network.encode_texts(batch.texts)
                self.clean_vectors = self.network(photos, texts)
        return super().advance()

    def real_samples(self, vectors: Tensor) -> Tensor:
        return self.clean_vectors
