"""What the words of captions say about labels, with no pretrained model."""

from collections.abc import Sequence

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from eaan.data.captions import all_words

PENALTY = 0.3


def scores_from_words(known: Sequence[str], truth: np.ndarray, asked: Sequence[str]) -> np.ndarray:
    """(asked, classes), by ridge regression on TF-IDF."""
    counter = TfidfVectorizer(analyzer=lambda text: all_words(text.casefold()))
    fitted = Ridge(PENALTY).fit(counter.fit_transform(known), truth.astype(float))
    return fitted.predict(counter.transform(asked)).reshape(len(asked), -1)
