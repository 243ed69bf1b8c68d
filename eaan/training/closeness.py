"""The thresholds above which a search's result is close: those that few unrelated validation pairs pass."""

from collections.abc import Sequence

import numpy as np
import torch

from eaan.data.captions import content_words
from eaan.data.dataset import Photo
from eaan.encoders.spec import Encoders
from eaan.encoders.stacks import Stack, text_stack
from eaan.model.applying import embed_features
from eaan.model.network import Network
from eaan.progress import Progress
from eaan.workspace.closeness import Closeness, TextCentre

# The percentage of unrelated pairs that pass. Captions leave much unsaid, so many "unrelated" phrases are in the photo.
PHRASES_PASSING, OTHERS_PASSING = 0.5, 0.1


def fit_closeness(
    network: Network,
    encoders: Encoders,
    vocabulary: Sequence[str],
    photos: Sequence[Photo],
    photo_features: Stack,
    phrase_features: Stack,
    foreign: np.ndarray,
    progress: Progress,
) -> Closeness:
    """`foreign` is (photos, phrases): True where a phrase shares no word with the photo's captions."""
    captions = text_stack(encoders, [photo.captions[0] for photo in photos], progress)
    vectors = {
        "photo": embed_features(network, photo_features, None),
        "text": embed_features(network, None, captions),
        "joint": embed_features(network, photo_features, captions),
        "phrase": embed_features(network, None, phrase_features),
    }
    words = _word_vectors(network, encoders, vocabulary, progress) if vocabulary else vectors["phrase"]
    said = [content_words(" ".join(photo.captions)) for photo in photos]
    unrelated = np.array([[one.isdisjoint(other) for other in said] for one in said]) & ~np.eye(len(said), dtype=bool)
    closeness = closeness_of(vectors, words, foreign, unrelated, network.shared_space)
    if encoders.anchor:  # on the small encoders' vectors, the rule for specific texts does not help
        scaled = 127 * vectors["photo"] / np.abs(vectors["photo"]).max(axis=1, keepdims=True)
        closeness.photos = scaled.round().astype(np.int8).tobytes()
    return closeness


def closeness_of(
    vectors: dict[str, np.ndarray], words: np.ndarray, foreign: np.ndarray, unrelated: np.ndarray, shared_space: bool
) -> Closeness:
    closeness = Closeness(thresholds={}, centre=TextCentre.of(words, vectors["text"]))
    photos, captions, pairs = (closeness.prepared(space, vectors[space]) for space in ("photo", "text", "joint"))
    phrases = closeness.prepared("text", vectors["phrase"])
    comparisons = {
        "photo to photo": ((photos @ photos.T)[unrelated], OTHERS_PASSING),
        "joint to joint": ((pairs @ pairs.T)[unrelated], OTHERS_PASSING),
        "text to text": ((captions @ phrases.T)[foreign], OTHERS_PASSING),
    }
    if shared_space:
        comparisons["text to photo"] = (photos @ phrases.T)[foreign], PHRASES_PASSING
        comparisons["photo to text"] = (photos @ captions.T)[unrelated], OTHERS_PASSING
    for name, (cosines, passing) in comparisons.items():
        if len(cosines) * passing >= 100:  # enough for one to pass
            closeness.thresholds[name] = round(float(np.percentile(cosines, 100 - passing)), 4)
    return closeness


@torch.no_grad()
def _word_vectors(network: Network, encoders: Encoders, vocabulary: Sequence[str], progress: Progress) -> np.ndarray:
    """The anchor's features of the vocabulary are stored with the weights."""
    inputs = text_stack(Encoders(encoders.own, None), vocabulary, progress).take(slice(None), network.device)
    inputs |= {role: encoded.to(network.device) for role, encoded in network.stored_vocabulary().items()}
    return network.text_alone(network.encode_texts(inputs)).cpu().numpy()
