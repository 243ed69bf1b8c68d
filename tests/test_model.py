"""Section III against plain reference computations."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.special import expit, logsumexp, softmax

from eaan.encoders.base import Encoded, padded
from eaan.encoders.spec import EncoderPair, EncoderSpec
from eaan.errors import EaanError
from eaan.model import adversarial, attention, losses
from eaan.model.dropout import dropout
from eaan.model.eaan import EAAN
from eaan.model.settings import Settings
from eaan.model.variants import VARIANTS, variant_settings
from eaan.training.trainer import make_optimiser

PHOTO = EncoderSpec(kind="dinov2", family="timm", title="", revision="", pooled_dim=10, token_dim=6)
TEXT = EncoderSpec(kind="minilm", family="timm", title="", revision="", pooled_dim=8, token_dim=8)
LENGTHS = (5, 2, 3)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def inputs():
    photos = Encoded(torch.randn(3, 10), torch.randn(3, 196, 6), torch.ones(3, 196, dtype=torch.bool), 14)
    return photos, padded(torch.randn(3, 8), [torch.randn(length, 8) for length in LENGTHS])


def network_of(variant, **changes):
    return EAAN(variant_settings(variant, **changes), EncoderPair(PHOTO, TEXT)).eval().requires_grad_(False)


class Fused:
    def __init__(self, network, photos, texts, attend=True):
        sides = network.encode_photos({"own": photos}), network.encode_texts({"own": texts})
        self.regions, self.words, self.evidence, *_ = network.attention(*sides, attend)
        self.vector = network(*sides, attend)


def affine(layer, x):
    return layer.weight.numpy() @ x + layer.bias.numpy()


def tanh_mlp(layers, x):
    for layer in layers[::2]:
        x = np.tanh(affine(layer, x))
    return x


def lstm(module, words, suffix=""):
    weight = {
        name: getattr(module, f"{name}_l0{suffix}").numpy() for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
    }
    state = cell = np.zeros(module.hidden_size)
    outputs = []
    for word in words:
        gates = weight["weight_ih"] @ word + weight["bias_ih"] + weight["weight_hh"] @ state + weight["bias_hh"]
        enter, forget, new, leave = np.split(gates, 4)
        cell = expit(forget) * cell + expit(enter) * np.tanh(new)
        state = expit(leave) * np.tanh(cell)
        outputs.append(state)
    return np.array(outputs)


def branch(module, parts, context):
    """Equations 1 to 4, one part at a time."""
    fused = [np.tanh(affine(module.part, part)) * np.tanh(affine(module.context, context)) for part in parts]
    return softmax([module.kernel.numpy() @ one for one in fused])


@pytest.mark.parametrize("attend", [True, False])
def test_published_network_follows_equations_1_to_15(attend):
    network, (photos, texts) = network_of("as-published"), inputs()
    fused = Fused(network, photos, texts, attend)
    for row, length in enumerate(LENGTHS):
        regions, words = photos.tokens[row].numpy(), texts.tokens[row, :length].numpy()
        both_ways = np.hstack([lstm(network.word_lstm, words), lstm(network.word_lstm, words[::-1], "_reverse")[::-1]])
        alpha = branch(network.visual, regions, lstm(network.text_lstm, words)[-1]) if attend else np.full(196, 1 / 196)
        beta = branch(network.textual, both_ways, photos.pooled[row].numpy()) if attend else np.full(length, 1 / length)
        vector = tanh_mlp(network.fusion.mlp, np.concatenate([alpha @ regions, beta @ both_ways]))
        np.testing.assert_allclose(fused.regions[row], alpha, atol=1e-6)
        np.testing.assert_allclose(fused.words[row, :length], beta, atol=1e-6)
        np.testing.assert_allclose(fused.vector[row], vector, atol=1e-5)
        np.testing.assert_allclose(network.siamese(fused.vector)[row], tanh_mlp(network.head, vector)[0], atol=1e-5)


def test_published_sizes_are_the_papers():
    network = network_of("as-published")
    assert [layer.out_features for layer in network.fusion.mlp[::2]] == [1024, 1024, 256]
    assert [layer.out_features for layer in network.head[::2]] == [256, 128, 1]
    assert network.text_lstm.hidden_size == network.word_lstm.hidden_size == 256
    assert (network.settings.optimiser, network.settings.asymmetric) == ("sgd", True)


def test_repaired_logits_are_a_scaled_cosine():
    network, (photos, texts) = network_of("vta-wgan", smoothing=0), inputs()
    fused = Fused(network, photos, texts)
    query, regions = affine(network.visual.context, texts.pooled[1].numpy()), photos.tokens[1].numpy()
    cosines = regions @ query / np.linalg.norm(regions, axis=1) / np.linalg.norm(query)
    np.testing.assert_allclose(fused.regions[1], softmax(attention.SCALE * cosines), atol=1e-5)


@pytest.mark.parametrize("variant", VARIANTS)
def test_padding_gets_no_attention_and_changes_nothing(variant):
    network, (photos, texts) = network_of(variant), inputs()
    loud = replace(texts, tokens=texts.tokens.masked_fill(~texts.mask[..., None], 50))
    fused = Fused(network, photos, loud)
    short = Encoded(texts.pooled[1:2], texts.tokens[1:2, :2], texts.mask[1:2, :2])
    alone = Fused(network, photos.take([1]), short)
    assert (fused.words[~texts.mask] == 0).all()
    if network.settings.attention != "slot":
        torch.testing.assert_close(fused.words.sum(1), torch.ones(3))
    torch.testing.assert_close(fused.regions.sum(1), torch.ones(3))
    torch.testing.assert_close(fused.vector[1:2], alone.vector)
    torch.testing.assert_close(fused.evidence[1:2], alone.evidence, atol=1e-4, rtol=0)


@pytest.mark.parametrize("asymmetric", [True, False])
def test_hinge_is_equation_13(asymmetric):
    network, (photos, texts) = network_of("as-published", asymmetric=asymmetric, margin=0.7), inputs()
    unrelated = torch.tensor([[False, True, False], [False, False, True], [False, False, False]])
    found, _ = losses.generator_losses(
        network, None, losses.Batch({"own": photos}, {"own": texts}, unrelated, None, unrelated, None, None)
    )

    def score(photo, text, attend):
        pair = network.encode_photos({"own": photos.take([photo])}), network.encode_texts({"own": texts.take([text])})
        return network.siamese(network(*pair, attend)).item()

    expected = [max(0, 0.7 - score(row, row, True) + score(row, row + 1, not asymmetric)) for row in (0, 1)]
    assert list(found) == ["hinge"]
    assert found["hinge"].item() == pytest.approx(np.mean(expected), abs=1e-6)  # the third has no negative


def test_all_pairs_is_a_soft_maximum_of_each_pairs_logits():
    network, (photos, texts) = network_of("vta-wgan"), inputs()
    words, queries = network.encode_texts({"own": texts}), network.encode_photos({"own": photos}).query
    scores = losses.all_pairs(words, queries)
    for text, length in enumerate(LENGTHS):
        logits = (words.keys[text, :length] @ queries.T).numpy() / attention.SOFTNESS
        np.testing.assert_allclose(scores[text], attention.SOFTNESS * logsumexp(logits, 0, b=1 / length), atol=1e-4)


def test_contrastive_loss_ignores_related_pairs():
    scores = torch.tensor([[2.0, 9.0, 0.0], [1.0, 3.0, -1.0], [0.5, 0.0, 1.0]])
    unrelated = ~torch.eye(3, dtype=torch.bool)
    unrelated[0, 1] = False
    rows = [logsumexp([2, 0]) - 2, logsumexp([1, 3, -1]) - 3, logsumexp([0.5, 0, 1]) - 1]
    columns = [logsumexp([2, 1, 0.5]) - 2, logsumexp([3, 0]) - 3, logsumexp([0, -1, 1]) - 1]
    assert losses.contrastive(scores, unrelated).item() == pytest.approx(np.mean(rows + columns))


def test_gan_and_wgan_losses_are_equations_16_to_19():
    critic, fake, real = torch.nn.Linear(4, 1), torch.randn(6, 4), torch.randn(6, 4)
    on_fake, on_real = (critic(rows).detach().numpy() for rows in (fake, real))
    gan, wgan = Settings(regulariser="gan"), Settings(regulariser="wgan")
    penalty = (critic.weight.norm().item() - 1) ** 2  # a linear critic's slope is its weight, everywhere
    expected = {
        adversarial.critic_loss(gan, critic, fake, real)[0]: -np.mean(
            np.log(expit(on_real)) + np.log(1 - expit(on_fake))
        ),
        adversarial.generator_loss(gan, critic, fake): -np.mean(np.log(expit(on_fake))),
        adversarial.critic_loss(wgan, critic, fake, real)[0]: -np.mean(on_real - on_fake) + 10 * penalty,
        adversarial.generator_loss(wgan, critic, fake): -np.mean(on_fake),
    }
    for loss, value in expected.items():
        assert loss.item() == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize(("prior", "deviation", "bounded"), [("gaussian", 1, False), ("uniform", 3**-0.5, True)])
def test_priors(prior, deviation, bounded):
    sample = adversarial.sample_prior(Settings(prior=prior), torch.empty(200, 200))
    assert (sample.mean().item(), sample.std().item()) == pytest.approx((0, deviation), abs=0.02)
    assert bool(sample.abs().max() <= 1) == bounded


def test_l2_has_the_strength_that_it_has_beside_a_sum():
    weights, rows = torch.randn(4, requires_grad=True), torch.randn(50, 4)
    (summed,) = torch.autograd.grad((rows @ weights).square().sum() + 3 * weights.square().sum(), weights)
    expected = weights.detach() - 0.1 * summed / 50
    optimiser = make_optimiser([weights], Settings(optimiser="sgd", learning_rate=0.1, l2=3), samples=50)
    (rows @ weights).square().mean().backward()
    optimiser.step()
    torch.testing.assert_close(weights.detach(), expected)


def test_dropout_drops_its_rate_and_keeps_the_mean():
    dropped = dropout(torch.ones(301, 333), 0.25)
    assert ((dropped == 0).float().mean().item(), dropped.mean().item()) == pytest.approx((0.25, 1), abs=0.01)


def test_variants_by_the_papers_names_and_bad_settings():
    assert variant_settings("VTA+WGAN") == Settings()
    assert variant_settings("VTA+GAN").regulariser == "gan"
    with pytest.raises(EaanError, match="as-published"):
        variant_settings("nonsense")
    with pytest.raises(EaanError, match="margni"):
        variant_settings("default", margni=1)
