"""What the app ships for every built-in run: `python -m scripts.gallery_assets [examples] [vectors] [--afresh]`.

Each is made only for weights that lack it. `--afresh` makes all again, for when the code that computes them changes.
"""

import argparse
import shutil

from eaan.data.photos import load_photo
from eaan.data.phrases import noun_phrases
from eaan.data.reading import read_dataset
from eaan.explore import examples
from eaan.explore.building import build_gallery
from eaan.explore.examples import Answers, Example, Examples, StoredCaption, StoredPhrase
from eaan.explore.gallery import BUILT_IN, open_gallery, vectors_name
from eaan.files import write_text
from eaan.home import ASSETS
from eaan.inference import Model
from eaan.manifest import HIDDEN
from eaan.workspace import registry
from eaan.workspace.runs import Run, list_runs, open_run

# The photo's name, then two model-labelled captions: a true one, and one that names something absent.
EXAMPLES = {
    "horse-snowy-mountains": (
        "A brown horse stands in a field below snowy mountains.",
        "A red tractor stands in a field below snowy mountains.",
    ),
    "astronaut-portrait": (
        "A smiling woman sits with a black helmet beside an American flag.",
        "A smiling woman sits with a black cat beside an American flag.",
    ),
    "kitten-with-yarn": (
        "A kitten plays with a ball of yarn on a pink blanket.",
        "A kitten plays with a laptop on a pink blanket.",
    ),
    "boats-at-sunset": (
        "Wooden boats line a lake shore under an orange sky.",
        "Parked cars line a lake shore under an orange sky.",
    ),
    "man-with-camera": (
        "A man in a dark coat looks through a camera on a tripod.",
        "A man in a dark coat walks with a dog.",
    ),
    "cocktail-on-beach": (
        "A red cocktail stands on the sand in front of the sea.",
        "A bicycle stands on the sand in front of the sea.",
    ),
    "guitar-and-drum-kit": (
        "A red electric guitar stands next to a drum kit.",
        "A red electric guitar stands next to a palm tree.",
    ),
    "espresso": (
        "A cup of coffee sits on a red saucer with a spoon.",
        "A cup of coffee sits on a red saucer with a banana.",
    ),
}


def _built_in_runs() -> list[Run]:
    return [open_run(folder) for folder in list_runs().values() if registry.is_built_in(folder)]


def build_vectors(afresh: bool = False) -> None:
    """The built-in gallery's vectors and maps."""
    dataset, folder, runs = read_dataset(ASSETS / "gallery"), ASSETS / "galleries" / BUILT_IN, _built_in_runs()
    if afresh:
        shutil.rmtree(folder, ignore_errors=True)
    for run in runs:
        build_gallery(dataset, dataset.root, folder, run, shipped=True)
    wanted = {vectors_name(open_gallery(folder), run) for run in runs}
    for file in folder.glob("*.safetensors"):
        if file.name not in wanted:
            file.unlink()
    shutil.rmtree(folder / HIDDEN)


def build_examples(afresh: bool = False) -> None:
    """The stored examples: each caption and each of its phrases, as each run sees them."""
    photos = {photo.path.stem: photo for photo in read_dataset(ASSETS / "gallery").photos}
    before = {} if afresh or not examples.FILE.exists() else Examples.read(examples.FILE).examples
    built = {
        name: Example(caption=caption, wrong_caption=wrong, credit=photos[name].credit, answers={})
        for name, (caption, wrong) in EXAMPLES.items()
    }
    for run in _built_in_runs():
        model = Model(run)  # its encoders load only if a text is missing
        for name, captions in EXAMPLES.items():
            photo = load_photo(photos[name].path)
            known = before[name].answers.get(run.digest, Answers()) if name in before else Answers()
            answers = built[name].answers[run.digest] = Answers(presence=run.calibration.presence)
            if known.presence != answers.presence:
                known = Answers(captions=known.captions)
            for text in captions:
                answers.captions[text] = known.captions.get(text) or StoredCaption.of(
                    model.explain(photo, text, phrases=False)
                )
            for text in dict.fromkeys(span.text for caption in captions for span in noun_phrases(caption)):
                answers.phrases[text] = known.phrases.get(text) or StoredPhrase.of(
                    model.with_outline(photo, model.locate(photo, text))
                )
    write_text(examples.FILE, Examples(examples=built).model_dump_json() + "\n")


def build() -> None:
    build_vectors()
    build_examples()


if __name__ == "__main__":
    steps = {"examples": build_examples, "vectors": build_vectors}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", help=f"Any of {', '.join(steps)}. Default: all.")
    parser.add_argument("--afresh", action="store_true")
    arguments = parser.parse_args()
    for step in arguments.steps or steps:
        steps[step](arguments.afresh)
