"""Each setting in words, for readers who have not seen the code."""

from typing import Any, NamedTuple


class Words(NamedTuple):
    title: str
    about: str


WORDS = {
    "photo_encoder": Words("Photo encoder", "The frozen model that reads the photo."),
    "text_encoder": Words("Text encoder", "The frozen model that reads the caption."),
    "anchor": Words("Anchor", "A pretrained photo and text model, such as SigLIP 2, used beside those two encoders."),
    "dim": Words("Dimensions d", "The length of the joint vector."),
    "hidden": Words("Hidden layers", "The sizes of the fusion's hidden layers."),
    "lstm": Words("LSTM", "Whether the paper's LSTM and Bi-LSTM read the words."),
    "region_attention": Words("Region attention", "Whether the caption weighs the photo's regions."),
    "word_attention": Words("Word attention", "Whether the photo weighs the caption's words."),
    "attention": Words(
        "Attention", "How a region or word is scored: gated is the paper's, and slot lets a whole text count little."
    ),
    "smoothing": Words("Smoothing", "How far the attention map is blurred, in regions."),
    "fusion": Words(
        "Fusion", "How photo and text become one vector: tanh is the paper's, and skip adds a linear path."
    ),
    "warm_start": Words("Warm start", "Whether the fusion starts from linear CCA, or from random weights."),
    "dropout": Words("Dropout", "The share of the fusion's inputs that is hidden at each step."),
    "gate_threshold": Words("Gate threshold", "How well a word must fit the photo for its gate to be half open."),
    "gate_width": Words("Gate width", "How gradually a word's gate opens."),
    "empty_slot": Words("Empty slot", "How many fitting words a text needs, to count by half."),
    "text_weight": Words("Text weight", "The most that the text counts in the joint vector, beside the photo."),
    "correlated_weight": Words("Correlated weight", "How much the part of the photo that goes with words counts."),
    "residual_weight": Words("Residual weight", "How much the trained MLP adds to the projected joint vector."),
    "margin": Words("Margin M", "By how much a true caption should outscore a false one."),
    "asymmetric": Words("Asymmetric", "Whether false pairs get uniform attention, as in the paper."),
    "attention_weight": Words("Attention weight", "How much the loss trains attention directly, on whole captions."),
    "phrase_weight": Words("Phrase weight", "How much the loss trains attention on a caption's phrases."),
    "reconstruction_weight": Words(
        "Reconstruction weight", "How much the loss asks the joint vector to keep both encoders' features."
    ),
    "alignment_weight": Words(
        "Alignment weight", "How much the loss pulls a photo's vector and its caption's together."
    ),
    "regulariser": Words("Regulariser", "The critic that pushes joint vectors towards the prior: none, GAN or WGAN."),
    "prior": Words(
        "Prior", "The distribution that the critic wants the joint vectors to have: fixed, or that of clean pairs."
    ),
    "sigma": Words("Prior weight σ", "How much the critic's judgement counts in the loss."),
    "l2": Words("Weight decay λ", "The penalty on large weights."),
    "gsteps": Words("Generator steps", "How many steps the network takes between the critic's turns."),
    "dsteps": Words("Critic steps", "How many steps the critic takes in each turn."),
    "optimiser": Words("Optimiser", "Adam, or the paper's plain gradient descent."),
    "learning_rate": Words("Learning rate", "How far the weights move at each step."),
    "adapter_rate": Words("Adapter's rate", "The learning rate of the adapter on the anchor. 0 leaves it out."),
    "fusion_rate": Words("Fusion rate", "The fusion's learning rate, as a share of the rest's."),
    "critic_rate": Words("Critic's rate", "If set, the critic has Adam at this rate, whatever σ is."),
    "batch": Words("Batch", "How many photos each step sees."),
    "regions_per_step": Words("Regions a step", "How many of a photo's regions each step samples."),
    "corrupted_share": Words("Corrupted share", "The share of photos and captions that is also shown corrupted."),
    "steps": Words("Most steps", "Training stops here at the latest."),
    "patience": Words("Patience", "How many validations without progress end training."),
    "max_photos": Words("Most photos", "Training sees a fixed sample of this size."),
    "max_captions": Words("Most captions", "Training sees this many of each photo's captions."),
    "hubness_weight": Words("Hubness correction", "How much a photo loses in retrieval for being near many texts."),
    "caption_weight": Words("Caption weight", "How much the anchor's caption vector counts in the joint vector."),
    "concept_weight": Words("Concept weight", "How much the vocabulary's words found in the photo count there."),
    "rival_weight": Words("Rival weight", "How much a phrase loses in a region that another word fits better."),
    "centre_prior": Words("Centre prior", "How much a region loses for being far from the photo's centre."),
    "affinity_weight": Words("Region affinity", "How far regions that look alike share the anchor's features."),
    "anchor_smoothing": Words("Ensemble smoothing", "How far the ensemble's attention map is blurred, in regions."),
    "learned_logits_weight": Words("Learned attention", "How much EAAN's logits count in the ensemble's maps."),
    "learned_presence_weight": Words("Learned presence", "How much they count in whether a phrase is found."),
    "learned_alone_weight": Words("Learned retrieval", "How much EAAN counts in the photo-only and text-only vectors."),
    "learned_joint_weight": Words("Learned fusion", "How much EAAN counts in the ensemble's joint vector."),
    "learned_match_weight": Words("Learned match", "How much EAAN counts in the ensemble's match score."),
    "caption_gate": Words("Caption gate", "How much of a caption that does not fit its photo is left out."),
}


def words_for(setting: str) -> Words:
    return WORDS.get(setting, Words(setting, ""))


def shown_value(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, tuple):
        return ", ".join(map(str, value))
    if value is None:
        return "not set"
    return f"{value:g}" if isinstance(value, float) else str(value)
