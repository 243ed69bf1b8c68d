from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import hmean
from sklearn import metrics
from sklearn.neighbors import NearestNeighbors

from eaan.metrics.classification import mean_average_precision, precision_recall_f1
from eaan.metrics.neighbours import few_rows, neighbour_votes, shared_bits
from eaan.metrics.pointing import heat_map, inside, peak
from eaan.metrics.probe import best_threshold, fit_probe
from eaan.metrics.resampling import groups_of, percent, resamples, with_least_spread
from eaan.metrics.retrieval import effective_rank, ranks
from eaan.workspace.results import Difference, Results, Row, Score


@pytest.fixture
def random():
    return np.random.default_rng(0)


def test_classification_measures_match_scikit_learn_with_ties_and_resampling(random):
    truth, scores = random.random((80, 6)) < 0.3, random.random((80, 6)).round(1)
    weights = np.vstack([np.ones(80), random.multinomial(80, [1 / 80] * 80, 3)])
    found, precision = precision_recall_f1(truth, scores > 0.5, weights), mean_average_precision(truth, scores, weights)
    for draw, counts in enumerate(weights.astype(int)):
        real, given = truth.repeat(counts, 0), scores.repeat(counts, 0)
        assert precision[draw] == pytest.approx(100 * metrics.average_precision_score(real, given))
        for average in ("micro", "macro"):
            expected = metrics.precision_recall_fscore_support(real, given > 0.5, average=average)[:3]
            assert [found[f"{average}-{name}"][draw] / 100 for name in ("P", "R", "F1")] == pytest.approx(expected)
        assert found["macro-F1 of the means"][draw] == pytest.approx(100 * hmean(expected[:2]))


def test_ranks_match_a_sort(random):
    scores, relevant = random.random((20, 30)), random.random((20, 30)) < 0.1
    relevant[:, 0] = True
    expected = [1 + list(right[np.argsort(-row)]).index(True) for row, right in zip(scores, relevant, strict=True)]
    assert ranks(scores, relevant).tolist() == expected


@pytest.mark.parametrize("score", [1.0, np.nan])
def test_a_collapsed_model_ranks_last(score):
    assert ranks(np.full((4, 4), score), np.eye(4, dtype=bool)).tolist() == [4] * 4


def test_effective_rank_counts_equal_directions(random):
    vectors = random.normal(size=(5000, 7)) @ np.linalg.qr(random.normal(size=(40, 7)))[0].T + 9
    assert effective_rank(vectors) == pytest.approx(7, abs=0.05)
    assert effective_rank(np.ones((10, 4))) == 1


def test_the_peak_is_x_then_y_and_flat_maps_stay_flat():
    regions = np.zeros((14, 14))
    regions[2, 11] = 1
    assert peak(regions) == pytest.approx((11.5 / 14, 2.5 / 14), abs=0.01)
    assert inside(peak(regions), [(0, 0.5, 0.5, 1), (0.7, 0.1, 0.9, 0.3)])
    assert not inside(peak(regions), [(0.1, 0.7, 0.3, 0.9)])
    np.testing.assert_allclose(heat_map(np.full((14, 14), 1 / 196)), 1)


def test_the_probe_learns_a_signal_and_not_noise(random):
    vectors = random.normal(size=(600, 20)).astype(np.float32)
    truth = np.column_stack([vectors[:, 0] > 0.5, random.random(600) < 0.3])
    scores = fit_probe(vectors[:400], truth[:400], 0)(vectors[400:])
    signal, noise = (metrics.roc_auc_score(truth[400:, column], scores[:, column]) for column in (0, 1))
    assert signal > 0.95
    assert 0.35 < noise < 0.65
    np.testing.assert_array_equal(scores, fit_probe(vectors[:400], truth[:400], 0)(vectors[400:]))


def test_the_threshold_separates():
    assert 0.1 < best_threshold(np.array([[True], [False]]), np.array([[0.3], [0.1]])) <= 0.3


def test_differences_are_paired_and_count_seed_noise(random):
    shared = np.concatenate([[60], random.normal(60, 2, 200)])
    base, steady = Score.of(shared[None]), Score.of(shared[None] + 1)
    erratic = Score.of(shared + np.array([[-3], [1], [5]]))
    assert base.margin == pytest.approx(1.96 * 2, rel=0.1)
    assert Difference.between(steady, base).verdict() == "better"  # though their own intervals overlap
    assert Difference.between(base, steady).verdict() == "worse"
    assert Difference.between(erratic, base).verdict() == "no clear difference"


@pytest.mark.parametrize(("photo_spread", "seed_spread"), [(0.01, 1), (0.25, 1), (1, 1), (1, 0.01)])
def test_intervals_hold_the_truth_95_times_in_100(random, photo_spread, seed_spread):
    """Two methods 1 apart, on three seeds that move both alike by far more than they move either alone."""
    held, margins = [], []
    for _ in range(1000):
        photos = random.normal(0, photo_spread) + np.r_[0, random.normal(0, photo_spread, 200)]
        base = random.normal(60, 20, (3, 1)) + np.zeros(201)
        found = Difference.between(Score.of(base + 1 + photos + random.normal(0, seed_spread, (3, 1))), Score.of(base))
        held.append(abs(found.value - 1) <= found.margin)
        margins.append(found.margin)
    assert 0.93 <= np.mean(held) <= 0.99
    assert np.median(margins) < 4  # the shared spread of 20 cancels


def rate_of(hits, weights):
    return Score.of(percent(weights, hits)[None])


@pytest.mark.parametrize(("photos", "truth"), [(10, 0.8), (25, 0.5), (25, 0.88), (25, 0.95), (100, 0.03)])
def test_intervals_of_rates_hold_on_small_sets(random, photos, truth):
    """The second method loses a tenth of the first one's hits, and wins none."""
    weights, held, held_gaps = resamples(np.arange(photos)), [], []
    for _ in range(400):
        hits = random.random(photos) < truth
        first, second = rate_of(hits, weights), rate_of(hits & (random.random(photos) < 0.9), weights)
        gap = Difference.between(first, second)
        assert 0 < first.margin < 1.5 * 1.96 * 50 / photos**0.5
        held.append(abs(first.value - 100 * truth) <= first.margin)
        held_gaps.append(abs(gap.value - 10 * truth) <= gap.margin)
    assert min(np.mean(held), np.mean(held_gaps)) >= 0.93


@pytest.mark.parametrize("photos", [8, 25, 400])
def test_four_wins_and_no_losses_are_no_clear_difference_and_seven_are(photos):
    weights, rows = resamples(np.arange(photos)), np.arange(photos)
    verdicts = [
        Difference.between(rate_of(rows >= 1, weights), rate_of(rows > wins, weights)).verdict() for wins in (4, 7)
    ]
    assert verdicts == ["no clear difference", "better"]


def test_photos_with_one_caption_are_one_case(random):
    captions = np.arange(30).repeat(np.arange(30) % 10 + 1)
    weights = resamples(groups_of([[caption] for caption in captions]))
    scores = [rate_of((random.random(30) < 0.6)[captions], weights) for _ in range(400)]
    assert 0.93 <= np.mean([abs(score.value - 60) <= score.margin for score in scores]) <= 0.99
    assert groups_of([["a"], ["b"], ["c", "a"], ["d"], ["c", "d"]]).tolist() == [0, 1, 0, 0, 0]
    assert (resamples(np.array([0, 1, 0]))[:, :2] == resamples(np.arange(3))[:, :2]).all()  # stored rows stay paired


def test_a_perfect_ranking_of_few_photos_is_not_certain():
    truth, weights = np.arange(25)[:, None] < 12, resamples(np.arange(25))
    score = Score.of(with_least_spread(mean_average_precision(truth, truth * 1.0, weights), weights)[None])
    assert score.value == 100
    assert 10 < score.margin < 15  # the exact interval of 25 hits in 25 reaches down 13.7


def test_only_rows_of_the_same_seeds_are_paired():
    def row(seeds, gain):
        score = Score.of(np.array([[50], [60], [70]]) + np.full(9, gain))
        return Row(id="sm", experiment="table4", seeds=seeds, scores={"data": {"mAP": score}})

    assert row([0, 1, 2], 1).minus(row([0, 1, 2], 0), "data", "mAP").verdict() == "better"
    assert row([1, 2, 3], 1).minus(row([0, 1, 2], 0), "data", "mAP").verdict() == "no clear difference"
    assert row([0, 1, 2], 0).scores["data"]["mAP"].margin == pytest.approx(4.303 * 10 / 3**0.5, rel=1e-3)


def test_released_results_get_paired_verdicts():
    rows = {row.name: row for row in Results.read(Path(__file__).parent / "released/results/ablations.json").rows}
    assert rows["VTA+WGAN, attention off"].minus(rows["VTA+WGAN"], "coco", "mAP").verdict() == "worse"


def test_a_draw_without_a_positive_is_still_a_number():
    truth, scores = np.array([[False], [True], [False]]), np.array([[0.9], [0.5], [0.1]])
    weights = np.array([[1, 1, 1], [2, 0, 1], [0, 2, 1]], dtype=np.float32)
    assert mean_average_precision(truth, scores, weights).tolist() == [50, 50, 100]


def test_few_labels_neighbours_and_codes_match_plain_computations(random):
    known, asked, truth = (
        random.normal(1, 1, (60, 8)),
        random.normal(1, 1, (5, 8)),
        np.eye(6, dtype=bool)[np.arange(60) % 6],
    )
    assert truth[few_rows(truth, 0)].sum(0).tolist() == [2] * 6
    assert few_rows(truth, 0).tolist() != few_rows(truth, 1).tolist()

    search = NearestNeighbors(n_neighbors=10, metric="cosine").fit(known - known.mean(0))
    votes = [(1 - far) @ truth[rows] for far, rows in zip(*search.kneighbors(asked - known.mean(0)), strict=True)]
    np.testing.assert_allclose(neighbour_votes(known, truth, asked), votes)

    directions = np.random.default_rng(3).standard_normal((8, 32))
    differing = 32 * cdist(known @ directions > 0, asked @ directions > 0, "hamming")
    np.testing.assert_allclose(shared_bits(known, asked, 3), 32 - differing)


def test_an_outer_region_points_at_its_middle_and_not_at_the_photos_edge():
    regions = np.zeros((14, 14))
    regions[13, 0] = 1
    assert peak(regions) == pytest.approx((0.5 / 14, 13.5 / 14))
