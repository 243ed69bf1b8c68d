"""The survey's families against naive forms of their equations, and their table."""

from itertools import product

import numpy as np
import pytest
import sacrebleu
import torch
from scipy.linalg import fractional_matrix_power
from scipy.special import expit, log_softmax, softmax
from torch import nn

from eaan.baselines import SURVEY_BASELINES, alignment, captioner, cross_modal_gan, dccae
from eaan.baselines.base import Ladder
from eaan.encoders.base import Encoded
from eaan.experiments import ablation, survey
from eaan.metrics import probe
from eaan.metrics.bleu import bleu_4
from eaan.model import attention, survey_fusions
from eaan.model.eaan import FUSIONS
from eaan.model.fusion import Widths
from eaan.model.scaling import Standardiser
from eaan.model.settings import FUSION_NAMES, Settings


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def fusion_of(name):
    fusion = FUSIONS[name](Settings(dim=4, hidden=(6,)), Widths(3, 4), Widths(2, 3))
    return fusion.eval().requires_grad_(False), torch.randn(2, 7), torch.randn(2, 5)


def close(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_additive_fusion_is_equation_1():
    fusion, photo, text = fusion_of("additive")
    w1, w2 = fusion.mlp[0].weight.split([7, 5], dim=1)
    close(fusion(photo, text)[1], np.tanh((w1 @ photo[1] + w2 @ text[1]).numpy()))


def test_tensor_fusion_is_equation_2():
    fusion, photo, text = fusion_of("tensor")
    a, b = [*(fusion.photo.weight @ photo[1]).tolist(), 1], [*(fusion.text.weight @ text[1]).tolist(), 1]
    close(fusion(photo, text)[1], fusion.mlp(torch.tensor([x * y for x, y in product(a, b)])))


def test_compact_bilinear_pooling_is_the_sketch_of_the_outer_product():
    fusion, photo, text = fusion_of("bilinear")
    sketch = torch.zeros(survey_fusions.SKETCH_WIDTH)
    for i, j in product(range(7), range(5)):
        place = (fusion.photo.places[i] + fusion.text.places[j]) % len(sketch)
        sketch[place] += fusion.photo.signs[i] * fusion.text.signs[j] * photo[1, i] * text[1, j]
    close(fusion.pool(photo, text)[1], sketch)


@pytest.mark.parametrize("name", FUSION_NAMES)
def test_a_modality_alone_is_not_lost(name):
    fusion = fusion_of(name)[0]
    for alone, part, whole in ((fusion.photo_alone, 3, 4), (fusion.text_alone, 2, 3)):
        side = Encoded(torch.randn(2, whole), torch.randn(2, 6, part), torch.ones(2, 6, dtype=torch.bool))
        assert not torch.allclose(*alone(side), atol=1e-3)


def test_keyless_attention_is_equations_30_to_32():
    branch, parts = attention.KeylessAttention(3, 5).requires_grad_(False), torch.randn(2, 6, 3)
    branch.vector.normal_()
    weights = branch(branch.keys(parts), branch.query(torch.randn(2, 5))).softmax(1)
    alpha = softmax([float(branch.vector @ part) for part in parts[1]])
    close(
        attention.weighted_sum(parts, weights)[1],
        sum(a * part.numpy() for a, part in zip(alpha, parts[1], strict=True)),
    )


def test_dccae_trades_correlation_against_reconstruction():
    codes, rebuilt, inputs = torch.randn(2, 30, 3), torch.randn(2, 30, 5), torch.randn(2, 30, 5)
    covariance = np.cov(np.hstack(codes.numpy()).T) + dccae.BATCH_RIDGE * np.eye(6)
    left, right = (fractional_matrix_power(block, -0.5) for block in (covariance[:3, :3], covariance[3:, 3:]))
    correlation = np.linalg.norm(left @ covariance[:3, 3:] @ right, "nuc")
    errors = float(((rebuilt - inputs) ** 2).sum()) / (30 * 5)
    close(dccae.objective(codes, rebuilt, inputs, 0.4), 0.4 * errors - correlation / 3)


def test_the_discriminator_descends_the_loss_that_the_encoders_climb():
    judge, photo, text = nn.Linear(3, 1), torch.randn(4, 3, requires_grad=True), torch.randn(4, 3)
    naive = -(judge(photo).sigmoid().log().mean() + (1 - judge(text).sigmoid()).log().mean()) / 2
    found = cross_modal_gan.modality_loss(judge, photo, text, 0.3)
    expected, gradients = (torch.autograd.grad(loss, [judge.weight, photo]) for loss in (naive, found))
    close(found.item(), naive.item())
    close(gradients[0], expected[0])
    close(gradients[1], -0.3 * expected[1])


def test_alignment_is_equations_6_and_7():
    regions, words, lengths = torch.randn(3, 5, 4), torch.randn(3, 4, 4), [4, 1, 2]
    naive = [
        [sum(max(float(v @ s) for v in photo) for s in text[:size]) for text, size in zip(words, lengths, strict=True)]
        for photo in regions
    ]
    scores = alignment.pair_scores(regions, words, torch.arange(4) < torch.tensor(lengths)[:, None])
    close(scores, naive)
    hinges = [
        max(0, 1 - naive[k][k] + naive[k][m]) + max(0, 1 - naive[k][k] + naive[m][k])
        for k, m in product(range(3), repeat=2)
    ]
    close(alignment.rank_loss(scores), sum(hinges))


def test_the_decoder_is_equations_12_and_13():
    model = captioner.Captioner(Standardiser(3), ["a", "dog"], 4, 0).requires_grad_(False)
    photos, total = Encoded(None, torch.randn(2, 5, 3), None), 0
    for parts, caption in zip(photos.tokens, ([2, 3, 1, 0], [3, 0]), strict=True):
        regions = model.encoder(parts)
        (hidden, memory), last = model.first_state(regions.mean(0)).tanh().chunk(2), 0
        for word in caption:
            alpha = softmax([float(model.key(region) @ model.query(hidden)) / 8 for region in regions])
            context = expit(model.gate(hidden).item()) * sum(a * one for a, one in zip(alpha, regions, strict=True))
            hidden, memory = model.cell(torch.cat([model.embedding.weight[last], context]), (hidden, memory))
            logits = model.output(model.embedding.weight[last] + model.deep(torch.cat([hidden, context])))
            total, last = total + log_softmax(logits.numpy())[word], word
    close(model(photos, model.numbered(["A dog runs.", "dog"])), total)


def test_bleu_on_a_resample_is_the_librarys_on_the_repeated_corpus():
    written = ["a dog runs on the grass", "a cat is on a bed"]
    references = [["A dog runs on the beach.", "a dog"], ["the cat is on a bed, asleep"]]
    streams = [["a dog runs on the beach"] * 2 + ["the cat is on a bed asleep"], ["a dog", "a dog", None]]
    expected = sacrebleu.corpus_bleu([written[0], *written], streams).score
    assert 0 < expected == pytest.approx(bleu_4(written, references, np.array([[2, 1]]))[0])


def test_the_table_is_tuned_once_and_has_every_family(small, tmp_path, monkeypatch):
    monkeypatch.setattr("eaan.experiments.labelling.REPEATS", 1)
    monkeypatch.setitem(ablation.FAMILIES, "Joint", ("bilinear",))
    monkeypatch.setattr(probe, "STEPS", 5)
    monkeypatch.setattr(survey, "NETWORK_LADDERS", {"dropout": Ladder(0, (0,))})
    for baseline in SURVEY_BASELINES.values():
        fixed = {name: Ladder(start, (start,)) for name, (start, _) in baseline.ladders.items()}
        monkeypatch.setattr(baseline, "ladders", fixed | {"steps": Ladder(1, (1, 2))})
    changes = {"steps": 1, "batch": 8, "dim": 16, "hidden": [8], "corrupted_share": 0, "phrase_weight": 0}
    rows = ablation.ablate([small], tmp_path, ["survey"], 1, changes).rows
    assert list(dict.fromkeys(row.name.split(":")[0] for row in rows[1:])) == [
        "Joint",
        "Coordinated",
        "Encoder-decoder",
    ]
    for row in rows:
        assert row.scores["small"]["parameters, millions"].value > 0 < row.scores["small"]["training seconds"].value
        assert (
            "mAP" in row.scores["small"]
            and "Tuned in" in row.about
            and "Cross-validated mAP" in row.scores["validation"]
        )
    assert ["pointing" in row.scores["small"] for row in rows[2:]] == [False, False, True, True]
    assert [row.name for row in rows if "BLEU-4" in row.scores["small"]] == [rows[-1].name]

    monkeypatch.setattr(
        "eaan.experiments.tuning.TunedSettings.write", lambda *_: pytest.fail("a later seed was tuned again")
    )
    named = ablation.ablate([small], tmp_path, [], 2, changes, methods=["dccae"]).rows[-1]
    assert named.scores["small"]["mAP"].seeds[0] == rows[2].scores["small"]["mAP"].value
    assert named.seeds == [0, 1]
