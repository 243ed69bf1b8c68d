"""The most memory that the app's process takes: `python -m benchmarks.memory`.

It opens the pages and asks the default run, then uses every built-in encoder that is on disk, twice round.
With EAAN_PRECISION=float32 it is the worst case.
"""

import resource
import sys
from itertools import product

from PIL import Image
from streamlit.testing.v1 import AppTest

import eaan
from eaan.data.photos import load_photo
from eaan.encoders.catalogue import BUILT_IN
from eaan.encoders.downloads import missing
from eaan.encoders.loading import photo_encoder, text_encoder
from eaan.home import APP_ROOT, ASSETS


def report(step: str) -> None:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{step}: {peak / 1e9:.2f} GB at the peak so far")


def main() -> None:
    app = AppTest.from_file(str(APP_ROOT / "app.py"), default_timeout=600).run()
    for page in ("attention", "map", "search", "ablations", "robustness", "evolution"):
        app.switch_page(f"pages/{page}.py").run()
    report("The pages")
    model, photo = eaan.load(), load_photo(next((ASSETS / "gallery" / "images").iterdir()))
    model.outlined(photo, model.explain(photo, "a dog beside a red bus"))
    model.suggest_labels(photo)
    report("The default run")
    on_disk = [spec for spec in BUILT_IN.values() if spec.revision and spec.hub_files and not missing([spec.hub_files])]
    for _, spec in product(range(2), on_disk):
        if spec.modality == "photo":
            photo_encoder(spec)([photo_encoder(spec).prepare(Image.new("RGB", (640, 480)))] * 4)
        else:
            text_encoder(spec)([f"a photo of {number} dogs" for number in range(8)])
        report(spec.kind)


if __name__ == "__main__":
    main()
