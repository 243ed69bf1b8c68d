"""Every baseline learns, repeats and copes with tiny data; the objectives match plain references."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.linalg import fractional_matrix_power
from sklearn.cross_decomposition import CCA
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize, scale

from eaan.baselines import BASELINES, SURVEY_BASELINES, cmdn, dcca, dspn, linear_cca, m_dbm, rbm
from eaan.baselines.base import Ladder, PooledPairs
from eaan.baselines.rbm import RBM
from eaan.baselines.training import seeded
from eaan.errors import EaanError
from eaan.experiments.tuning import Goal, climb, tune
from eaan.training.trainer import Diverged

every_baseline = pytest.mark.parametrize("name", BASELINES)


def synthetic(photos, p=48, t=32, most_captions=3, noise=0.5):
    """Two noisy views of one latent. The first `photos` captions are aligned with the photos."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(photos, 6))
    owner = np.r_[np.arange(photos), np.repeat(np.arange(photos), rng.integers(most_captions, size=photos))]

    def view(rows, width):
        clean = scale(rows @ rng.normal(size=(6, width)))
        return scale(clean + noise * rng.normal(size=clean.shape)).astype(np.float32)

    return PooledPairs(view(latent, p), view(latent[owner], t), owner), latent


def fit(name, pairs, dim, steps, seed=0):
    start = {setting: ladder.start for setting, ladder in BASELINES[name].ladders.items()}
    return BASELINES[name].fit(pairs, dim, start | {"steps": steps, "alpha": 0.2}, seed)  # a small α takes longer


@every_baseline
def test_learns_a_shared_latent(name):
    pairs, latent = synthetic(600)
    seen = pairs.owner < 500
    steps = 100 if name == "cmdn" else 60  # its early stages train for only a share of these
    embed = fit(name, PooledPairs(pairs.photo[:500], pairs.text[seen], pairs.owner[seen]), 16, steps)
    views = embed(pairs.photo, pairs.text[:600])
    similarity = normalize(views.photo[500:]) @ normalize(views.text[500:]).T
    assert (similarity.argmax(1) == np.arange(100)).mean() > 0.2  # chance is 0.01
    probe = Ridge(0.1).fit(views.joint[:500], latent[:500])
    assert probe.score(views.joint[500:], latent[500:]) > 0.8


@every_baseline
def test_repeats_on_tiny_data_and_keeps_the_global_random_state(name):
    pairs, _ = synthetic(20, p=30, t=5)
    state = torch.get_rng_state()
    first, again, other = (fit(name, pairs, 65, 2, seed)(pairs.photo, pairs.text[:20]) for seed in (0, 0, 1))
    assert torch.equal(state, torch.get_rng_state())
    assert first.joint.shape == (20, 65) and first.joint.dtype == np.float32
    assert np.isfinite(first.joint).all()
    assert np.array_equal(first.joint, again.joint)
    assert np.array_equal(first.joint, other.joint) == (name == "linear-cca")


@every_baseline
def test_a_row_depends_only_on_what_it_is_given(name):
    pairs, _ = synthetic(20, most_captions=1)
    embed = fit(name, pairs, 8, steps=2)
    whole = embed(pairs.photo, pairs.text)
    text = pairs.text.copy()
    text[0] = 0
    holed = embed(pairs.photo[:2], text[:2])
    np.testing.assert_allclose(holed.photo, whole.photo[:2], atol=1e-3)
    np.testing.assert_allclose(holed.joint[1], whole.joint[1], atol=1e-3)
    assert np.isfinite(holed.joint).all() and not np.array_equal(holed.joint[0], whole.joint[0])


def test_every_baseline_starts_on_its_ladders_and_trains_for_as_long_as_it_gains():
    for name, baseline in (BASELINES | SURVEY_BASELINES).items():
        assert all(
            start in values and list(values) == sorted(set(values)) for start, values in baseline.ladders.values()
        )
        assert (list(baseline.ladders)[-1] == "steps") == (name != "linear-cca")
    assert BASELINES["dspn"].ladders["margin"].start == 0.05


def test_tuning_follows_each_setting_past_its_neighbours_and_stops_at_the_best():
    ladders = {"low": Ladder.around(1, 2), "high": Ladder.around(1, 2), "flat": Ladder.around(1, 2)}

    def score(point):
        return -abs(np.log2(point["low"]) + 3) - abs(np.log2(point["high"]) - 2) + point["flat"] / 100

    assert climb(ladders, score) == {"low": 0.125, "high": 4, "flat": 1}


def test_tuning_says_when_a_range_ran_out_and_passes_over_what_diverges():
    def fit(point):
        if point["rate"] == 1:
            raise Diverged("")
        return point

    validation = SimpleNamespace(
        measures=lambda names, point: {"Mean validation recall": [point["steps"] - point["rate"]]}
    )
    ladders = {"rate": Ladder(1, (0.5, 1, 2, 4)), "steps": Ladder.of_steps(1)}
    choice = tune(ladders, fit, validation, [Goal("For this", ("recall",))])
    assert choice.points == [{"rate": 2, "steps": 16}]
    assert choice.note.endswith("Still gaining at the end of its range: steps.")


@pytest.mark.parametrize("first", [True, False])
def test_cmdn_generates_the_missing_modality(first):
    """The two pathways always agree, so the given one says what the other is."""
    with seeded(0):
        units = (torch.rand(400, 4) < 0.5).float()
        top = rbm.train(lambda n: units[torch.randint(400, (n,))].repeat(1, 2), 16, 200, 0.05, gaussian=False)
    given, generated = cmdn.completed(top, units, first).chunk(2, 1)[:: 1 if first else -1]
    assert torch.equal(given, units)
    assert ((generated > 0.5) == units).float().mean() > 0.95


def test_sampling_pairs_distinct_photos_with_their_own_captions():
    pairs, _ = synthetic(50)
    with seeded(0):
        draws = [[rows.numpy() for rows in pairs.sample_rows(30)] for _ in range(60)]
    for photos, first, second in draws:
        assert len(set(photos)) == 30
        assert np.array_equal(pairs.owner[first], photos) and np.array_equal(pairs.owner[second], photos)
        assert np.array_equal(first != second, np.bincount(pairs.owner)[photos] > 1)
    assert {row for _, first, _ in draws for row in first} == set(range(len(pairs.text)))


@pytest.mark.parametrize(("photos", "owner"), [(1, [0, 0]), (3, [0, 1]), (2, [0, 2]), (2, [0, 1, 1])])
def test_unusable_pairs_are_refused(photos, owner):
    with pytest.raises(EaanError):
        PooledPairs(np.ones((photos, 3)), np.ones((2, 3)), np.array(owner))


def test_cca_correlations_match_scikit_learn():
    pairs, _ = synthetic(300, p=8, t=6, most_captions=1, noise=1.0)
    a, b = CCA(4, max_iter=5000, tol=1e-10).fit_transform(pairs.photo, pairs.text)
    expected = np.corrcoef(a.T, b.T).diagonal(4)
    photo, text, correlations = linear_cca.solve(pairs, 4, ridge=0, power=1)
    np.testing.assert_allclose(correlations, expected, atol=1e-4)
    codes = pairs.mapped(photo, text)
    np.testing.assert_allclose(np.corrcoef(codes.photo.T, codes.text.T).diagonal(4), expected, atol=1e-4)
    np.testing.assert_allclose(codes.photo.std(0), expected, atol=1e-4)


def test_cca_weighs_a_photo_as_training_draws_it():
    pairs, _ = synthetic(50, p=8, t=6, most_captions=1)
    sixteen, eight = (np.r_[np.arange(50), np.zeros(count - 1, int)] for count in (16, 8))  # 16 ** 0.75 is 8
    captioned = PooledPairs(pairs.photo, pairs.text[sixteen], sixteen)
    copied = PooledPairs(pairs.photo[eight], pairs.text[eight], np.arange(len(eight)))
    np.testing.assert_allclose(*(linear_cca.solve(p, 4, 0.1, 1)[2] for p in (captioned, copied)), atol=1e-5)


def test_dcca_objective_matches_the_formula():
    pairs, _ = synthetic(100, p=5, t=5, most_captions=1)
    a, b = pairs.photo + 3, 2 * pairs.text
    cov = np.cov(a.T, b.T) + 0.01 * np.eye(10)
    t = fractional_matrix_power(cov[:5, :5], -0.5) @ cov[:5, 5:] @ fractional_matrix_power(cov[5:, 5:], -0.5)
    found = dcca.total_correlation(torch.tensor(a), torch.tensor(b), ridge=0.01)
    assert found.item() == pytest.approx(np.linalg.norm(t, "nuc"))


def test_dspn_objective_matches_a_loop_over_triplets():
    photo, text, sibling = (normalize(v) for v in np.random.default_rng(0).normal(size=(3, 5, 4)))
    has_sibling = np.array([True, False, True, True, False])

    def hinge(anchors, others, i):
        distance = np.linalg.norm(others - anchors[i], axis=1)
        return sum(max(0, 0.3 + distance[i] - distance[j]) for j in range(5) if j != i)

    ranking = [hinge(photo, y, i) + 1.5 * hinge(y, photo, i) for y in (text, sibling) for i in range(5)]
    structure = [hinge(text, sibling, i) * has_sibling[i] for i in range(5)]
    found = dspn.objective(*map(torch.tensor, (photo, text, sibling, has_sibling)), margin=0.3)
    assert found.item() == pytest.approx(np.mean(ranking) + 0.05 * np.mean(structure))


def test_mean_field_reaches_a_fixed_point_of_the_energy():
    with seeded(0):
        model = m_dbm.BoltzmannMachine(
            *(RBM(torch.empty(h, v), torch.rand(v), v != 8) for h, v in [(4, 5), (4, 3), (2, 8)])
        )
        for parameter in model.parameters():
            parameter.data.normal_(std=0.3)
        photo = torch.randn(1, 5)
    state = m_dbm.State(*(units.requires_grad_() for units in model.mean_field(photo, torch.zeros(1, 3))))
    _, text, hidden, joint = torch.autograd.grad(-model.energy(state), state)
    assert torch.equal(state.photo, photo)
    for found, expected in zip(state[1:], (text, hidden.sigmoid(), joint.sigmoid()), strict=True):
        torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)
