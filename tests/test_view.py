"""The view of one pair: its reading, its pictures, the figure, the stored examples and `eaan explain`."""

import io
import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
import typst
from PIL import Image, ImageColor, ImageOps
from pycocotools.coco import COCO
from pycocotools.mask import toBbox
from streamlit.testing.v1 import AppTest

import eaan
from eaan.data.captions import words
from eaan.data.photos import is_figure
from eaan.data.phrases import noun_phrases
from eaan.encoders.catalogue import resolve
from eaan.encoders.stacks import text_stack
from eaan.errors import EaanError
from eaan.explanation import Explanation, PhraseMap, fit_of
from eaan.explore import examples, probing
from eaan.explore.examples import Pair, example_pair, stored_explanation
from eaan.explore.reading import better_caption, caveats, plain_reading
from eaan.figures import figure, markup, panel
from eaan.figures.figure import figure_png
from eaan.figures.panel import PHRASE_COLOURS, Picked, pair_panel
from eaan.home import APP_ROOT, ASSETS
from eaan.metrics.retrieval import unit
from eaan.model.applying import embed_features
from eaan.ui.common import models
from eaan.workspace.runs import Calibration, find_run
from scripts import gallery_assets

DOG = ASSETS / "gallery" / "images" / "golden-retriever.webp"
GREY = Image.new("RGB", (280, 140), (120, 120, 120))
FLAT = np.full((14, 14), 1 / 196)


@pytest.fixture(scope="module")
def run(home):
    """Mismatched pairs score 0 to 0.4, and true ones 0.6 to 1."""
    return with_scale(find_run("vta-wgan"), np.linspace(0.6, 1, 101), np.linspace(0, 0.4, 101))


def with_scale(run, true, mismatched, **summary):
    """As a run of the first release, which has no calibration."""
    summary |= {"true_scores": list(true), "false_scores": list(mismatched)}
    return replace(run, summary=run.summary.model_copy(update=summary), digest="uncalibrated")


def blob(column):
    regions = np.zeros((14, 14))
    regions[4:10, column : column + 4] = 1 / 24
    return regions


def explained(caption, match=0.8, found=()):
    """Each phrase lies further right than the one before."""
    spans, read = noun_phrases(caption), words(caption)
    flags = found or [True] * len(spans)
    phrases = [PhraseMap(span.text, blob(5 * at % 11), 0.0, flags[at]) for at, span in enumerate(spans)]
    return Explanation(caption, FLAT, read, np.full(len(read), 1 / len(read)), match, 0, 0, np.ones(4), 0, phrases, [])


def panel_of(run, caption, photo=GREY, **options):
    return pair_panel(run, Pair(photo, caption), explained(caption, **options))


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png)).convert("RGB"))


def has_colour(image, colour):
    return bool((np.abs(np.asarray(image, int) - ImageColor.getrgb(colour)).max(-1) < 4).any())


@pytest.mark.parametrize(
    ("match", "found", "verdict"),
    [
        (0.8, [True, True], "Same subject"),
        (0.8, [None, None], "Same subject"),
        (0.8, [False, True], "Same subject"),
        (0.45, [True, True], "Unclear"),
        (0.2, [True, True], "A different subject"),
        (0.2, [False, True], "A different subject"),
    ],
)
def test_the_reading_says_only_what_the_score_supports(run, match, found, verdict):
    reading = plain_reading(run, explained("an elephant in a field", match, found))
    assert reading.verdict == verdict
    assert reading.missing == ("Not found: “an elephant”." if found[0] is False else "")


def test_a_run_whose_scores_overlap_or_were_not_measured_claims_nothing(run):
    true = run.summary.true_scores
    for changed, verdict in (
        (with_scale(run, true, true), "Unclear"),
        (with_scale(run, true, run.summary.false_scores, validation={"match": 56.0}), "No reading"),
        (with_scale(run, [], [], validation={}), "No reading"),
    ):
        assert verdict in markup.score_html(panel_of(changed, "a dog").score)


def test_a_missed_phrase_costs_its_share_of_the_fit_and_a_missed_subject_more():
    assert fit_of("a dog on a sofa", 5, [4, -2]) == fit_of("dog, sofa", 5, [-2, 4]) == 6
    assert fit_of("a dog on a sofa", 5, [-2, 4]) == 3


def test_two_captions_get_one_line(run):
    def line(first, second):
        return better_caption(run, *(plain_reading(run, explained("a dog", match)) for match in (first, second)))

    assert [line(0.9, 0.7), line(0.2, 0.7), line(0.8, 0.81), line(0.1, 0.3)] == [
        "The first caption fits better.",
        "The second caption fits better.",
        "The two captions are too near to call.",
        "Neither caption fits the photo.",
    ]


@pytest.mark.parametrize(
    ("photo", "caption", "reading", "phrases"),
    [
        ("man-with-camera", "person", "Same subject", ["person"]),
        ("golden-retriever", "my dog Max last summer", "Same subject", ["my dog"]),
        ("golden-retriever", "a bus", "A different subject", ["a bus"]),
        ("golden-retriever", "IMG_1234", "No reading", []),
        ("golden-retriever", "asdfgh", "No reading", ["asdfgh"]),
        ("kitten-with-yarn", "#cat #yarn #cute", "Same subject", ["cat", "yarn"]),
        ("espresso", "Eine Tasse mit Kaffee", "Same subject", []),
        ("espresso", "赤い自転車に乗る人", "A different subject", []),
        ("horse-snowy-mountains", "There is no horse in this photo", "Unclear", []),
    ],
)
def test_the_default_reads_what_people_type(photo, caption, reading, phrases):
    found = eaan.load().explain(DOG.with_stem(photo), caption)
    assert (found.reading, [phrase.text for phrase in found.phrases]) == (reading, phrases)


def test_a_placeholder_is_not_found_and_a_place_gets_its_name():
    model, photo = eaan.load(), DOG.with_stem("espresso")
    assert [model.locate(photo, text).found for text in ("IMG_1234", "a spoon")] == [False, True]
    assert model.name_place(photo, 0.62, 0.68)[0] == "spoon"


def test_the_english_branch_stands_aside_for_other_languages_live_and_cached_alike():
    model, captions = eaan.load(), ["a golden dog", "Ein Hund im Garten"]
    english, german = (model.explain(DOG, caption) for caption in captions)
    cosines = [found.similarity * model.network.temperature for found in (english, german)]
    assert english.match != pytest.approx(cosines[0], abs=1e-3)
    assert german.match == pytest.approx(cosines[1], abs=1e-6)
    assert np.ptp(german.word_weights) == 0 < np.ptp(english.word_weights)
    assert "SigLIP 2 reads it alone" in caveats(model.run, german)[0]
    cached = embed_features(model.network, None, text_stack(model.encoders, captions))
    assert (unit(cached) * unit(model.embed(captions=captions))).sum(1) == pytest.approx(1, abs=1e-3)


def test_a_stored_run_over_the_anchor_gets_the_defaults_reading(tmp_path):
    stored = {"format": 1, "weights": "w", "presence": 0.8, "own_found": 90, "closeness": 0.05, "vocabulary": []}
    (tmp_path / "calibration.json").write_text(json.dumps(stored))
    for anchor, reading in (([{"kind": "siglip2"}] * 2, find_run("default").reading_scale), (None, None)):
        (tmp_path / "config.json").write_text(json.dumps({"format": 2, "anchor_encoders": anchor}))
        assert Calibration.read(tmp_path / "calibration.json").reading == reading


def test_the_scale_shows_where_the_score_lies(run):
    score = panel_of(run, "a dog", match=0.5).score
    assert [band.ends for band in score.bands] == [("0.02", "0.38"), ("0.62", "0.98")]
    assert score.bands[0].end < score.place == 0.5 < score.bands[1].start
    assert panel_of(run, "a dog", match=7.0).score.place == 1


def test_warnings_claim_only_what_is_true_of_the_run(run):
    assert caveats(run, explained("a naïve dog")) == []
    assert "cannot tell" in caveats(run, explained("a dog", found=[None]))[0]
    assert "left 56" in caveats(run, replace(explained("a dog"), words_cut=56))[0]
    assert "MiniLM-L6, which knows English" in caveats(run, explained("собака"))[0]
    assert "which knows English" in caveats(run, explained("Ein rotes Fahrrad"))[0]
    siglip = replace(run, config=run.config.model_copy(update={"text_encoder": resolve("siglip2-text", "text")}))
    assert caveats(siglip, explained("собака")) == []


def test_phrases_have_one_colour_on_the_photo_and_in_the_caption_unless_not_found(run):
    shown = panel_of(run, caption := "A dog, an elephant and a ball.", found=[True, False, True])
    assert [has_colour(shown.picture.image, colour) for colour in PHRASE_COLOURS[:3]] == [True, False, True]
    assert has_colour(shown.picture.image.crop((0, 0, 300, 450)), PHRASE_COLOURS[0])
    coloured = [("A dog", PHRASE_COLOURS[0]), ("a ball", PHRASE_COLOURS[2])]
    assert [(pin.text, pin.colour) for pin in shown.picture.pins] == coloured
    assert [(piece.text, piece.colour) for piece in shown.caption if piece.colour] == coloured
    assert [piece.text for piece in shown.caption if piece.kind == "not found"] == ["an elephant"]
    assert "".join(piece.text for piece in shown.caption) == caption


def test_a_phrase_not_found_gets_no_heat_map_and_a_flat_map_no_colour(run):
    found = explained(caption := "an elephant", found=[False])
    for focus in ("phrases", Picked(found.phrases[0], noun_phrases(caption))):
        assert pair_panel(run, Pair(GREY, caption), found, focus).picture.image == GREY
    flat = panel.phrases_picture(GREY, [PhraseMap("a dog", FLAT, 0.0, None)])
    assert (flat.image, flat.pins) == (GREY, ())


def test_outlines_take_the_place_of_attention_and_the_smaller_lies_on_top():
    sofa, cat = np.zeros((2, 256, 512), bool)
    sofa[:, 256:], cat[100:150, 400:450] = True, True
    phrases = [PhraseMap("a cat", blob(0), 0.0, True, cat), PhraseMap("a sofa", blob(0), 0.0, True, sofa)]
    picture = panel.phrases_picture(GREY, phrases)
    assert (round(picture.pins[0].x, 1), picture.pins[0].text) == (0.8, "a cat")
    assert [has_colour(picture.image.crop((450, 0, 900, 450)), colour) for colour in PHRASE_COLOURS[:2]] == [True] * 2
    assert picture.note != panel.phrases_picture(GREY, [replace(one, outline=None) for one in phrases]).note
    found = replace(explained("a cat on a sofa"), phrases=phrases[::-1])
    assert [found.phrases_at(x, 0.5) for x in (0.83, 1, 0)] == [["a cat", "a sofa"], ["a sofa"], []]


def test_phrases_with_one_map_keep_a_colour_and_their_names_apart():
    twins = panel.phrases_picture(GREY, [PhraseMap(text, blob(5), 0.0, True) for text in ("a dog", "the dog")])
    assert has_colour(twins.image, PHRASE_COLOURS[0])
    assert abs(twins.pins[0].y - twins.pins[1].y) > 0.1


def test_captions_with_no_phrase_or_with_many(run):
    none = panel_of(run, "it is here")
    assert (none.picture.legend, none.picture.title) == ("heat", "No phrase names a thing: map of the whole caption")
    many = panel_of(run, "a dog, a cat, a hat, a car, a bus, a cup, a cow, a pen, a bed, a box")
    assert len({pin.colour for pin in many.picture.pins}) == 8
    assert many.score.warnings == ["Only the first 8 things that a caption names are looked for."]


def test_users_text_stays_text(run):
    phrase = PhraseMap('"><img src=x>', FLAT, 0.0, False)
    found = replace(explained("a dog"), phrases=[phrase])
    html = markup.picture_html(panel.phrase_picture(GREY, phrase)) + markup.score_html(panel.score_of(run, found))
    html += markup.caption_html(panel.tinted_caption(phrase.text, []))
    assert (html.count("<img"), html.count("&lt;img")) == (1, 4)
    assert pixels(figure_png(run, [panel_of(run, 'a dog #panic("read as markup") ] $')])).size


@pytest.fixture
def no_fonts_of_its_own(monkeypatch):
    shipped = typst.Fonts(include_system_fonts=False, font_paths=figure.FONT_FOLDERS)
    families = figure._fonts()[1]
    monkeypatch.setattr(figure, "_fonts", lambda: (shipped, families))


@pytest.mark.parametrize(
    "letters", ["éễ", "αω", "жя", "犬猫", "개말", "بك", "אש", "कम", "কম", "கம", "కమ", "กม", "ሀመ", "🐕🌳"]
)
def test_every_script_is_drawn_in_the_figure(run, no_fonts_of_its_own, letters):
    """Two letters that no font has would be the same box."""
    shown = panel_of(run, "a dog")
    first, second = (figure_png(run, [replace(shown, caption=[panel.Piece(letter)])]) for letter in letters)
    assert first != second


def test_right_to_left_captions_start_at_the_right_and_arabic_is_joined(run, no_fonts_of_its_own):
    shown = panel_of(run, "a dog")

    def inked_columns(text):
        drawn, blank = (pixels(figure_png(run, [replace(shown, caption=[panel.Piece(one)])])) for one in (text, "\xa0"))
        return np.flatnonzero((drawn != blank).any((0, 2)))

    arabic = inked_columns("سسسس")
    assert arabic[0] > inked_columns("dog")[-1] + 300
    assert np.diff(arabic).max() == 1


@pytest.mark.parametrize("size", [(3000, 2), (1, 1), (90, 400)])
def test_the_figure_fits_any_photo_and_caption(run, size):
    drawn = pixels(figure_png(run, [panel_of(run, "e" * 5000, Image.new("RGB", size))]))
    assert drawn.shape[0] < 2000
    assert (drawn[:, -20:] == 255).all()


def test_the_figure_holds_both_captions_with_their_readings_and_warnings(run):
    same, other = panel_of(run, "a dog"), panel_of(run, "a dog and a cat", match=0.1, found=[False, True])
    left, right = np.array_split(pixels(figure_png(run, [same, other])), 2, axis=1)
    colours = (*PHRASE_COLOURS[:2], panel.VERDICT_COLOURS["A different subject"])
    assert [[has_colour(half, colour) for colour in colours] for half in (left, right)] == [
        [True, False, False],
        [False, True, True],
    ]
    warned = replace(same, score=replace(same.score, warnings=["Take care."]))
    assert figure_png(run, [warned]) != figure_png(run, [same])


@pytest.mark.parametrize("name", sorted(folder.name for folder in (ASSETS / "runs").iterdir()))
def test_every_shipped_run_matches_its_stored_examples(name):
    model = eaan.load(name)
    for example, stored in examples.examples().items():
        assert stored_explanation(example, model.run.digest, stored.caption).phrases
        assert stored_explanation(example, model.run.digest, stored.wrong_caption).phrases
    pair = example_pair(example)
    live, stored = model.explain(pair.photo, pair.caption), stored_explanation(example, model.run.digest, pair.caption)
    assert live.match == pytest.approx(stored.match, abs=0.02)
    evidence = {phrase.text: phrase.evidence for phrase in stored.phrases}
    assert {phrase.text: phrase.evidence for phrase in live.phrases} == pytest.approx(evidence, abs=0.3)
    for ours, theirs in zip([live, *live.phrases], [stored, *stored.phrases], strict=True):
        assert np.abs(ours.regions - theirs.regions).sum() < 0.15  # of 2; processors with bfloat16 round otherwise


def test_stored_examples_are_rebuilt_only_where_missing(monkeypatch, tmp_path):
    run = find_run("vta-wgan")
    shipped = json.loads(examples.FILE.read_text("utf-8"))
    assert examples.FILE.stat().st_size < 1.6e6
    del shipped["examples"]["espresso"]["answers"][run.digest]["phrases"]["a spoon"]
    shipped["examples"]["espresso"]["answers"]["of weights that are gone"] = {}
    (file := tmp_path / "examples.json").write_text(json.dumps(shipped))
    asked = []

    class Recorder:
        def __init__(self, run):
            self.run = run

        def locate(self, photo, text):
            asked.append((self.run.digest, text))
            return PhraseMap(text, FLAT, 0.0, None)

        def with_outline(self, photo, phrase):
            return phrase

    monkeypatch.setattr(examples, "FILE", file)
    monkeypatch.setattr(gallery_assets, "Model", Recorder)
    gallery_assets.build_examples()
    assert asked == [(run.digest, "a spoon")]
    assert "that are gone" not in file.read_text("utf-8")


def test_explain_prints_phrases_and_keeps_its_keys(cli, tmp_path):
    command = "explain", DOG, "A  golden dog, on grass", "--run", "vta-wgan"
    printed = cli(*command, "--json", "--out", tmp_path / "figure.png")
    assert printed.keys() > {"match", "reading", "words", "words_cut", "word_weights", "regions", "phrases"}
    assert [list(phrase) for phrase in printed["phrases"]] == [["text", "regions", "evidence", "found", "box"]] * 2
    assert printed["reading"] == "Same subject"
    assert has_colour(Image.open(tmp_path / "figure.png").convert("RGB"), PHRASE_COLOURS[0])
    assert is_figure(Image.open(tmp_path / "figure.png"))
    assert "\n  A golden dog: " in cli(*command)
    assert "a different subject" in cli("explain", DOG, "A red bus on a city street.", "--run", "vta-wgan")


def test_an_explanation_saves_its_figure_and_a_copy_holds_no_model(tmp_path):
    found = eaan.load("vta-wgan").explain(DOG, "a dog")
    assert has_colour(Image.open(found.save(tmp_path / "figure.png")).convert("RGB"), PHRASE_COLOURS[0])
    for name, problem in (("figure.png", "exists"), ("figure.pdf", "must end in .png")):
        with pytest.raises(EaanError, match=problem):
            found.save(tmp_path / name)
    assert len(pickle.dumps(found)) < 20_000
    assert pickle.loads(pickle.dumps(found)).reading == found.reading == "Same subject"


def test_explain_writes_a_datasets_figures_and_masks_that_pycocotools_reads(cli, tmp_path):
    (data := tmp_path / "data").mkdir()
    Image.open(DOG).resize((1500, 2000)).save(data / "dog.jpg")
    shutil.copy(DOG.with_stem("espresso"), data / "bare.webp")
    (data / "metadata.csv").write_text("file_name,caption\ndog.jpg,A dog\nbare.webp,\n")
    command = "explain", data, "--run", "vta-wgan", "--out", tmp_path / "out"
    assert cli(*command, "--json") == cli(*command, "--json") == {"out": str(command[-1]), "figures": 1, "masks": 1}
    coco = COCO(tmp_path / "out" / "masks.json")
    (image,), (annotation,) = coco.imgs.values(), coco.anns.values()
    mask = coco.annToMask(annotation)
    assert (mask.shape, image["file_name"], coco.cats[1]["name"]) == ((2000, 1500), "dog.jpg", "dog")
    assert (annotation["bbox"], annotation["area"]) == (toBbox(annotation["segmentation"]).tolist(), mask.sum())
    assert is_figure(Image.open(tmp_path / "out" / image["figure"]))
    assert "Give --out" in cli("explain", data)
    assert "Give a caption" in cli("explain", DOG)


def test_hiding_what_is_attended_costs_more():
    photo = Image.new("RGB", (900, 300))
    for place, file in enumerate((DOG, *[DOG.with_name("horse-snowy-mountains.webp")] * 2)):
        photo.paste(ImageOps.fit(Image.open(file), (300, 300)), (300 * place, 0))
    table, _ = probing.faithfulness(eaan.load("vta-wgan"), photo, "a dog")
    assert table["Most attended"].iat[2] < table["Random"].iat[2]


def test_a_typed_list_of_labels():
    assert probing.label_list(" dog,, red  sofa; Dog、猫 ") == ["dog", "red sofa", "猫"]
    with pytest.raises(EaanError, match="51 labels; the limit is 50"):
        probing.label_list(",".join(map(str, range(51))))


def open_page(name, **link):
    app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=120).run().switch_page(f"pages/{name}.py")
    for key, value in link.items():
        app.session_state[key] = value
    assert not app.run().exception
    return app


def html_of(app, *classes):
    bodies = [element.proto.body for element in app.get("html")]
    return [body for body in bodies if any(f'class="{name}"' in body for name in classes)]


def test_stored_examples_show_with_no_model_and_alike_on_home_and_attention(monkeypatch):
    def refuse(run):
        raise EaanError("The encoder could not be loaded")

    monkeypatch.setattr(models, "model", refuse)
    home, app = open_page("home"), open_page("attention")
    assert len(html_of(home, "caption", "reading", "pin")) == 3
    assert html_of(home, "caption", "reading") == html_of(app, "caption", "reading")
    app.pills[0].set_value(0).run()
    assert "Map of “A brown horse”" in html_of(app, "mapped")[0]
    assert len(html_of(open_page("attention", show="Two captions"), "reading")) == 2
    assert not app.error
    app.text_input(key="caption").set_value("a new thing").run()
    assert "could not be loaded" in app.error[0].value
    assert html_of(app, "reading") == []


def test_the_first_phrase_shows_before_the_next_is_asked_and_nothing_is_asked_twice(monkeypatch):
    events = []

    class Recorder:
        def locate(self, photo, text):
            events.append(text)
            return PhraseMap(text, blob(0), 0.0, True)

        def explain(self, photo, caption, phrases):
            events.append(caption)
            return replace(explained(caption), phrases=[])

        def outlined(self, photo, found):
            events.append("outlines")
            return found

    def drawn(picture, tallest):
        events.append(len(picture.pins))
        return "<p></p>"

    app = open_page("attention")
    monkeypatch.setattr(models, "model", lambda run: Recorder())
    monkeypatch.setattr("eaan.ui.common.pair_view.picture_html", drawn)
    app.text_input(key="caption").set_value("a dog and a cat").run()
    assert events == [0, "a dog", 1, "a cat", 2, "a dog and a cat", 2, "outlines", 2]
    events.clear()
    app.pills[0].set_value(1).run()
    app.text_input(key="caption").set_value("a dog and a hat").run()
    assert [event for event in events if isinstance(event, str)] == ["a hat", "a dog and a hat", "outlines"]


def test_a_run_without_a_vocabulary_asks_for_labels(monkeypatch):
    class Wordless:
        run, vocabulary = find_run("default"), ()

        def suggest_labels(self, photo, labels, count):
            return [PhraseMap(text, blob(0), 0.0, text != "bus") for text in labels[:count]]

        def embed(self, images, captions, **options):
            return np.ones((1, 256), np.float32)

    monkeypatch.setattr(models, "model", lambda run: Wordless())
    app = open_page("attention", show="Labels and neighbours")
    assert any("no vocabulary" in caption.value for caption in app.caption)
    assert not app.pills
    app.text_input(key="own-labels").set_value("a, b, c, d, e, f, g, h, bus").run()
    app.pills[0].set_value("bus").run()
    assert "Not found, so not mapped: “bus”" in html_of(app, "mapped")[0]


def test_an_examples_wrong_caption_is_caught_by_the_default():
    run = find_run("default")
    for name, example in examples.examples().items():
        true, wrong = (
            plain_reading(run, stored_explanation(name, run.digest, caption))
            for caption in (example.caption, example.wrong_caption)
        )
        assert (true.not_found, len(wrong.not_found)) == ([], 1), name
        assert (true.verdict, better_caption(run, true, wrong)) == ("Same subject", "The first caption fits better.")
