"""Names, and listing, renaming and removing items. Most runs are copies."""

import io
import os
import shutil
import zipfile
from pathlib import Path
from unittest.mock import Mock

import pytest
from typer.main import get_command

from eaan.cli import app
from eaan.data.archive import store_upload
from eaan.data.description import open_description, save_description
from eaan.data.options import ReadOptions
from eaan.data.origin import ORIGIN, Origin, unpacked_folder
from eaan.data.reading import read_dataset
from eaan.errors import EaanError
from eaan.explore.gallery import GALLERY, GalleryInfo, find_gallery
from eaan.files import claim, digest, file_digest, write_text
from eaan.home import ASSETS
from eaan.manage.items import find_item, rename_item
from eaan.manifest import HIDDEN
from eaan.progress import quiet
from eaan.workspace import jobs, registry
from eaan.workspace.datasets import find_dataset
from eaan.workspace.results import RESULTS, Results
from eaan.workspace.runs import WEIGHTS, find_run, list_runs, open_run

RELEASED = Path(__file__).parent / "released"
DOG = ASSETS / "gallery" / "images" / "golden-retriever.webp"


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("EAAN_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path / "home"


@pytest.fixture
def features(own_home, shared_cache):
    own_home.mkdir()
    (own_home / "cache").symlink_to(shared_cache)


def copy_run(folder, remembered=True):
    shutil.copytree(ASSETS / "runs" / "sm", folder)
    if remembered:
        registry.remember("runs", Path(folder))
    return Path(folder).resolve()


def make_gallery(name, source, root):
    folder = registry.folder_for("galleries", name)
    GalleryInfo(source=source, root=root, version="0" * 12, photos=1).write(folder / GALLERY)
    return folder


def own(cli, *kind):
    return {item["name"]: item for item in cli("list", *kind, "--json")["items"] if not item["built_in"]}


def tree(folder):
    return {file.relative_to(folder).as_posix(): file.is_file() and file.read_bytes() for file in folder.rglob("*")}


def stopped_job(kind, target, **reads):
    with pytest.raises(KeyboardInterrupt), jobs.tracked(kind, Path(target), quiet, **reads):
        raise KeyboardInterrupt


def effects(answer):
    return {(one["kind"], one["name"]) for one in answer["dependents"]}


def test_two_runs_of_one_folder_name_keep_their_names(cli):
    first, second = copy_run("a/my-run"), copy_run("b/my-run")
    other = open_run(second).name
    assert open_run(first).name == "my-run" != other
    registry.remember("runs", first)  # as running its command again does
    assert (find_run("my-run").folder, find_run(other).folder) == (first, second)
    cli("remove", "run", "my-run", "--yes")
    assert list(own(cli)) == [other]


def test_runs_that_were_never_listed_have_different_names():
    runs = [open_run(copy_run(folder, remembered=False)) for folder in ("a/copy", "b/copy", "c/default")]
    assert len({"default", *(run.name for run in runs)}) == 4
    assert [run.name for run in runs] == [run.name for run in runs]


def test_a_folder_at_hand_never_stands_in_for_a_name(monkeypatch, caplog):
    local = copy_run("default")
    assert find_run("default").folder == ASSETS / "runs" / "default"
    assert "./default" in caplog.text
    assert find_run("./default").folder == local
    first, second = copy_run("a/my-run"), copy_run("b/my-run")
    monkeypatch.chdir(first.parent)
    assert find_run("my-run").folder == first
    monkeypatch.chdir(second.parent)
    with pytest.raises(EaanError, match=r"Write \./my-run"):
        find_run("my-run")


def test_a_released_workspace_keeps_its_names(cli, own_home, caplog):
    folders = [copy_run(name, remembered=False) for name in ("b/my-run", "a/my-run")]
    shadowed = copy_run(own_home / "runs" / "vta", remembered=False)
    for age, folder in enumerate(folders):
        (link := own_home / "runs" / f"{digest(str(folder))}.link").write_bytes(os.fsencode(folder))
        os.utime(link, (age, age))
    second, own_vta = f"my-run-{digest(str(folders[1]))[:4]}", f"vta-{digest(str(shadowed))[:4]}"
    expected = {"vta": ASSETS / "runs" / "vta", own_vta: shadowed, "my-run": folders[0], second: folders[1]}
    before = tree(own_home)
    assert list_runs().items() >= expected.items()
    assert set(own(cli)) == {own_vta, "my-run", second}
    assert tree(own_home) == before  # listing writes nothing
    assert find_run("vta").folder == expected["vta"]
    assert f"Your own vta is named {own_vta}" in caplog.text
    cli("remove", "run", "my-run", "--yes")
    assert set(own(cli)) == {own_vta, second}
    assert list(own_home.glob("runs/*.link")) == []


def test_a_name_that_a_later_version_ships_goes_to_the_built_in_run(tmp_path, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(registry, "ASSETS", tmp_path / "assets")
        mine = copy_run("vta")
        assert list_runs() == {"vta": mine}
    assert list_runs()["vta"] == ASSETS / "runs" / "vta"
    assert list_runs()[open_run(mine).name] == mine


def test_a_saved_dataset_comes_before_its_own_folder(tmp_path):
    for folder in ("pets", "elsewhere/cats", "cats", "built-in"):
        (tmp_path / folder).mkdir(parents=True)
    saved = save_description("pets", "pets", ReadOptions(columns={"caption": ["english"]}))
    assert (find_dataset("pets"), find_dataset("./pets")) == (saved, Path("pets"))
    save_description("cats", "elsewhere/cats")
    with pytest.raises(EaanError, match=r"Write \./cats"):
        find_dataset("cats")
    save_description("built-in", "pets")
    assert find_dataset("built-in") == ASSETS / "gallery"


def test_a_rename_moves_the_name_and_frees_the_old_one(cli, own_home, tmp_path, monkeypatch):
    folder = copy_run(registry.folder_for("runs", "first"))
    copy_run("other")
    for taken in ("other", "OTHER", "default", "VTA+GAN"):
        assert "is taken" in cli("rename", "run", "first", taken)
    assert "cannot be a name" in cli("rename", "run", "first", "../up")
    assert cli("rename", "run", "first", "final", "--json")["name"] == find_run("final").name == "final"
    assert registry.folder_for("runs", "final") == folder
    again = copy_run(registry.folder_for("runs", "first"))
    assert (find_run("first").folder, find_run("final").folder) == (again, folder)
    monkeypatch.setenv("EAAN_HOME", str(moved := own_home.rename(tmp_path / "moved")))
    assert find_run("final").folder == moved / "runs" / "first"


def test_galleries_follow_a_renamed_dataset(cli, tmp_path):
    make_gallery("pets", save_description("pets", tmp_path, ReadOptions(layout="photos")), tmp_path)
    cli("rename", "dataset", "pets", "animals")
    cli("rename", "gallery", "pets", "zoo")
    assert list(own(cli)) == ["zoo", "animals"]
    assert open_description(find_gallery("zoo").source).options.layout == "photos"


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("run", "default"),
        ("gallery", "built-in"),
        ("dataset", "built-in"),
        ("results", "ablations"),
        ("study", "recorded"),
    ],
)
def test_built_in_items_stay(cli, kind, name):
    assert "is built in" in cli("rename", kind, name, "mine")
    assert "is built in" in cli("remove", kind, name)


def test_removing_asks_first_and_leaves_the_users_files(cli, monkeypatch):
    folder = copy_run("out")
    size = sum(file.stat().st_size for file in folder.iterdir())
    theirs = [folder / "notes.json", folder / "mine.safetensors", folder / "plots" / "config.json"]
    for file in theirs:
        file.parent.mkdir(exist_ok=True)
        file.write_text("{}")
    assert own(cli, "runs")["out"]["bytes"] == size
    for answer in ("", "n\n"):
        monkeypatch.setattr("sys.stdin", io.StringIO(answer))
        assert "Nothing was removed" in cli("remove", "run", "out")
    with claim(folder, "run"):
        assert "in use" in cli("remove", "run", "out", "--yes")
    assert (folder / WEIGHTS).exists()
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert cli("remove", "run", "out", "--json")["freed_bytes"] == size
    assert sorted(file for file in folder.rglob("*") if file.is_file()) == sorted(theirs)
    assert own(cli) == {}


def test_a_failed_job_in_another_programs_folder_is_only_forgotten(cli, tmp_path):
    (tmp_path / "theirs").mkdir()
    cli("train", "nowhere", "--out", "theirs", "--variant=vta")
    (tmp_path / "theirs" / "config.json").write_text('{"model_type": "bert"}')
    assert own(cli)["theirs"]["state"] == "failed"
    assert cli("remove", "run", "theirs", "--yes", "--json")["freed_bytes"] == 0
    assert [file.name for file in (tmp_path / "theirs").iterdir()] == ["config.json"]
    assert jobs.list_jobs() == []


def test_a_run_takes_its_vectors_along_and_names_its_results(cli, tmp_path):
    (copy_run("mine") / WEIGHTS).write_bytes(b"weights that no other run has")
    mine = file_digest(Path("mine") / WEIGHTS)
    gallery = make_gallery("pets", tmp_path, tmp_path)
    vectors = [gallery / f"{'0' * 12}-{weights}.safetensors" for weights in (mine, "f" * 24)]
    for file in vectors:
        file.touch()
    results = Results.read(ASSETS / "results" / "default-run" / RESULTS)
    results.rows[0].weights = [mine]
    results.write(registry.folder_for("results", "scores") / RESULTS)
    assert effects(cli("remove", "run", "mine", "--yes", "--json")) == {("gallery", "pets"), ("results", "scores")}
    assert [file.exists() for file in vectors] == [False, True]
    assert not Path("mine").exists()


def test_a_released_ablation_goes_with_its_units_and_leaves_the_users_runs(cli):
    shutil.copytree(ASSETS / "results" / "default-run", out := Path("table"))
    registry.remember("results", out)
    copy_run(out / "runs" / "sm-0a1b2c-seed0", remembered=False)
    copy_run(out / "runs" / "copied", remembered=False)
    kept = copy_run(out / "runs" / "sm-0a1b2c-seed1")
    (out / "units").mkdir()
    for file in (out / "setup.json", out / "units" / f"{digest(0)}.json", out / "units" / "notes.json"):
        file.write_text('{"format": 1}')
    cli("remove", "results", "table", "--yes")
    left = ["runs/copied", f"runs/{kept.name}", "units/notes.json"]
    assert {file.as_posix() for file in out.glob("*/*")} == {f"table/{name}" for name in left}
    assert find_run(kept.name).folder == kept


def test_a_study_takes_its_winners_along(cli, own_home):
    shutil.copytree(ASSETS / "studies" / "recorded", folder := registry.folder_for("studies", "mine"))
    winners = {("run", name) for name in own(cli, "run")}
    assert winners
    assert effects(cli("remove", "study", "mine", "--yes", "--json")) == winners
    assert own(cli) == {}
    assert not folder.exists()


def test_an_upload_names_what_shows_its_photos(cli, own_home):
    upload = store_upload([(DOG.name, io.BytesIO(DOG.read_bytes()))])
    Origin(title="dog", source=upload).write(unpacked_folder(upload) / ORIGIN)
    (own_home / "uploads" / "holiday").mkdir()  # the user's: EAAN_HOME may be a folder that they already had
    make_gallery("dogs", save_description("dog", upload), upload)
    (name,) = own(cli, "upload")
    cli("rename", "upload", name, "my dog")
    assert own(cli, "upload")["my dog"]["bytes"] >= DOG.stat().st_size
    expected = {("dataset", "dog"), ("gallery", "dogs"), ("unpacked", unpacked_folder(upload).name)}
    assert effects(cli("remove", "upload", "my dog", "--yes", "--json")) == expected
    assert set(own(cli)) == {"dog", "dogs"}
    assert [folder.name for folder in own_home.glob("u*/[!.]*")] == ["holiday"]


def test_a_dataset_and_a_gallery_go_without_their_photos(cli, tmp_path):
    shutil.copy(DOG, tmp_path)
    gallery = make_gallery("dogs", save_description("dogs", tmp_path), tmp_path)
    assert effects(cli("remove", "dataset", "dogs", "--yes", "--json")) == {("gallery", "dogs")}
    cli("remove", "gallery", "dogs", "--yes")
    assert (own(cli), gallery.exists(), (tmp_path / DOG.name).exists()) == ({}, False, True)


def test_removing_stops_and_forgets_the_job(cli, monkeypatch):
    monkeypatch.setattr(jobs, "EAAN", [jobs.EAAN[0], "-c", "import time; time.sleep(60)"])
    job = jobs.start_job("train", registry.folder_for("runs", "slow"), ["train"])
    assert own(cli)["slow"]["state"] == "running"
    assert effects(cli("remove", "run", "slow", "--yes", "--json")) == {("job", "train slow")}
    assert (job.process(), jobs.list_jobs(), own(cli)) == (None, [], {})


def test_a_failed_job_goes_with_its_folder_or_when_dismissed(cli, tmp_path):
    with pytest.raises(EaanError), jobs.tracked("train", tmp_path / "out", quiet):
        (tmp_path / "out").mkdir()
        raise EaanError("No.")
    assert [job.error for job in jobs.list_jobs()] == ["No."]
    (tmp_path / "out").rmdir()
    cli("evaluate", "mistyped")
    (job,) = jobs.list_jobs()
    jobs.dismiss_job(job.target)
    assert (jobs.list_jobs(), own(cli)) == ([], {})


@pytest.mark.parametrize("version", [1, 2])
def test_a_released_job_knows_what_it_reads(cli, tmp_path, own_home, version):
    for folder in ("project/photos", "project/child", "elsewhere"):
        (tmp_path / folder).mkdir(parents=True)
    saved, project = save_description("pets", tmp_path / "elsewhere"), tmp_path / "project"
    text = (RELEASED / "jobs" / f"job-{version}.json").read_text().replace("ROOT", tmp_path.as_posix())
    write_text(own_home / "jobs" / digest(str(project / "child")) / "job.json", text)
    (job,) = jobs.list_jobs()
    assert set(job.datasets) == {saved, tmp_path / "elsewhere", project / "photos"}
    assert (job.runs, own(cli)["child"]["state"]) == ([project / "runs" / "parent"], "stopped")


WRITERS = [name for name, command in get_command(app).commands.items() if "out" in [one.name for one in command.params]]
ARGUMENTS = {"report": [], "explain": [DOG, "a dog"], "label": ["built-in", "--labels=dog,cat"]}


@pytest.mark.parametrize("command", [*WRITERS, "robustness --retrain"])
def test_every_out_refuses_the_users_files_and_changes_nothing(cli, tmp_path, command):
    for name in ("outcomes.json", "results.json", "mine.parquet"):
        (tmp_path / name).write_text("mine")
    before = tree(tmp_path)
    for out in (".", "mine.parquet"):
        refusal = cli(*command.split(), *ARGUMENTS.get(command, ["built-in"]), "--out", out)
        assert refusal.startswith("Error:")
        assert tree(tmp_path) == before


def test_overwriting_results_spares_a_namesake_of_the_users(cli, tmp_path):
    (tmp_path / "outcomes.json").write_text("mine")
    for options in ([], ["--overwrite"]):
        assert "outcomes.json exists" in cli("evaluate", "built-in", "--out", ".", *options)
    assert tree(tmp_path) == {"outcomes.json": b"mine"}


def test_a_dataset_passes_over_our_output_but_not_a_folder_with_a_stray_lock(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    shutil.copy(DOG, photos)
    (photos / "tables").mkdir()
    (photos / "tables" / ".lock").touch()  # as a refusal of 0.2.0 left it
    (photos / "tables" / "captions.csv").write_text(f"file,caption\n{DOG.name},a dog\n")
    with claim(photos, "figures", []):
        write_text(photos / "figures" / "dog.png", "a figure")
    data = read_dataset(photos)
    assert ([photo.captions for photo in data.photos], data.skipped) == ([("a dog",)], ())


def test_a_saved_dataset_is_replaced_only_when_asked(cli, tmp_path):
    shutil.copy(DOG, tmp_path)
    cli("data", "check", tmp_path, "--save", "pets")
    for name in ("pets", "PETS"):
        assert "saved already" in cli("data", "check", "built-in", "--save", name)
    assert open_description(find_dataset("pets")).path == tmp_path
    cli("data", "check", tmp_path, "--layout=photos", "--save", "pets", "--overwrite")
    assert open_description(find_dataset("pets")).options.layout == "photos"


def test_removing_results_stops_only_their_own_job(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "EAAN", [jobs.EAAN[0], "-c", "import time; time.sleep(60)"])
    with claim(tmp_path, "results", [RESULTS]):
        write_text(tmp_path / RESULTS, "{}")
    name = registry.remember("results", tmp_path)
    job = jobs.start_job("train", tmp_path / "run", ["train", str(tmp_path / "data")], [tmp_path / "data", tmp_path])
    try:
        assert cli("remove", "results", name, "--yes", "--json")["dependents"] == []
        assert job.process() and not (tmp_path / RESULTS).exists()
    finally:
        jobs.stop_job(job.target)


def test_a_stopped_job_is_named_before_its_dataset_goes(cli, tmp_path):
    stopped_job("evolve", "study", datasets=[save_description("pets", tmp_path)])
    cli("rename", "dataset", "pets", "zoo")
    (dependent,) = cli("remove", "dataset", "zoo", "--yes", "--json")["dependents"]
    assert list(dependent.values()) == ["job", "evolve study", "cannot be resumed without it"]


@pytest.mark.parametrize("released", [False, True])
def test_a_fine_tune_resumes_without_its_parent(cli, small, small_run, features, monkeypatch, released):
    monkeypatch.setattr("eaan.experiments.judging.MOST_PHOTOS", 2)
    name = registry.remember("runs", shutil.copytree(small_run.folder, Path("first")))
    command = ["train", small.root, "--from", name, "--out=child", "--steps=2"]
    with monkeypatch.context() as patch:
        patch.setattr("eaan.training.loop._fit", Mock(side_effect=EaanError("Stopped.")))
        assert "Stopped" in cli(*command)
    if released:
        for folder in (HIDDEN, "parent"):
            shutil.rmtree(Path("child", folder))
    assert effects(cli("remove", "run", name, "--yes", "--json")) == {("run", "child")}
    assert cli(*command, "--json")["parent"] == {"name": name, "digest": small_run.digest}
    assert not Path("child/parent").exists()
    cli("remove", "run", "child", "--yes")
    assert not Path("child").exists()


@pytest.mark.parametrize(
    ("kind", "inner", "command"),
    [
        ("results", "runs/sm-0a1b2c-seed0", "ablate --method=sm --seeds=1"),
        ("study", "winners/77", "evolve --population=2 --generations=1"),
    ],
)
def test_an_experiment_goes_whole_and_leaves_a_copied_run(cli, small, features, monkeypatch, kind, inner, command):
    monkeypatch.setattr("eaan.experiments.evolution.REPEATS", 1)
    settings = [f"--set={change}" for change in ("batch=8", "dim=32", "hidden=32", "corrupted_share=0")]
    cli(*command.split(), small.root, "--out=out", "--steps=2", *settings, "--json")
    before = tree(copied := copy_run(f"out/{inner}", remembered=False))
    cli("remove", kind, "out", "--yes")
    assert (list(Path("out").glob("*/*")), len(list(Path("out").iterdir())), tree(copied)) == (
        [Path("out", inner)],
        1,
        before,
    )


def test_an_item_that_is_gone_cannot_be_renamed(cli):
    copy_run("mine")
    item = find_item("run", "mine")
    cli("remove", "run", "mine", "--yes")
    for name in ("mine", "other"):
        with pytest.raises(EaanError, match="has been removed"):
            rename_item(item, name)
    assert registry.named("runs").keys().isdisjoint({"mine", "other"})


def upload_of_three():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in ("a.webp", "b.webp", "c.webp", "notes.txt"):
            archive.writestr(name, DOG.read_bytes() + name.encode())
    return store_upload([("pets.zip", file)])


@pytest.mark.parametrize("released", [False, True])
def test_the_users_files_outlive_an_upload(cli, released):
    upload = upload_of_three()
    if released:
        shutil.rmtree(upload / HIDDEN)
    for name in ("mine.csv", "notes.txt"):
        (upload / name).write_text("mine")
        os.utime(upload / name, (2e9, 2e9))
    cli("rename", "upload", "pets", "dogs")
    cli("remove", "upload", "dogs", "--yes")
    assert ({file.name for file in upload.glob("[!.]*")}, own(cli)) == ({"mine.csv", "notes.txt"}, {})
    with pytest.raises(EaanError, match=r"notes\.txt exists"):
        upload_of_three()
    (upload / "notes.txt").unlink()
    assert upload_of_three() == upload
    assert (len(list(upload.glob("[!.]*"))), own(cli)["pets"]["state"]) == (5, "ready")


def test_a_removal_that_is_cut_short_leaves_no_part_in_use(cli, monkeypatch):
    upload, unlink = upload_of_three(), Path.unlink

    def dying(path, missing_ok=False):
        if path.suffix == ".webp" and len(list(upload.glob("*.webp"))) < 3:
            raise OSError("killed")
        unlink(path, missing_ok)

    for again in (upload_of_three, lambda: cli("remove", "upload", "pets", "--yes")):
        with monkeypatch.context() as patch:
            patch.setattr(Path, "unlink", dying)
            assert "killed" in cli("remove", "upload", "pets", "--yes")
        assert (own(cli)["pets"]["state"], registry.listed("uploads")) == ("half removed", {})
        with pytest.raises(EaanError):
            read_dataset(upload)
        again()
        assert len(list(upload.glob("*.webp"))) == (3 if again is upload_of_three else 0)
    assert not upload.exists()


def test_every_command_prints_the_readers_notes(tmp_path, capsys):
    from eaan.cli.shared import read_all

    shutil.copy(DOG, tmp_path)
    (tmp_path / "table.csv").write_text(f"file,caption,mood\n{DOG.name},a dog,glad\n")
    (dataset,) = read_all([str(tmp_path / "table.csv")], quiet)
    assert "mood" in " ".join(dataset.notes)
    assert "mood" in capsys.readouterr().err
