"""Background jobs. A job is an `eaan` command in its own process, and a folder that says how it is doing."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

import psutil
from filelock import FileLock

from eaan.data.options import ChoiceError
from eaan.encoders.cache_space import trim
from eaan.errors import EaanError, InUse
from eaan.files import Stored, digest
from eaan.home import workspace
from eaan.migrations.jobs import MIGRATIONS
from eaan.progress import Progress
from eaan.workspace import registry
from eaan.workspace.datasets import source_of

State = Literal["running", "done", "failed", "stopped", "dead"]
Paths = Sequence[Path]
EAAN = [sys.executable, "-m", "eaan"]
WRITES: dict[str, registry.Kind] = {  # the kind of item that each kind of job writes
    "train": "runs",
    "embed": "galleries",
    "evolve": "studies",
    "evaluate": "results",
    "ablate": "results",
    "robustness": "results",
}


class Job(Stored):
    migrations = MIGRATIONS
    format: int = 3
    kind: str
    target: Path  # what it writes; one job at a time may write it
    arguments: list[str]
    directory: Path  # which the arguments' paths start from
    datasets: list[Path]  # that it reads: each as it was named, and the folder or table behind a saved one
    runs: list[Path]  # that it reads
    pid: int
    born: float  # the process's start time, which tells it from a later one with the same pid
    state: State = "running"
    stage: str = "Starting"
    done: int = 0
    total: int = 0
    error: str = ""
    wrote: bool = False  # whether the target existed at the job's last word

    @property
    def name(self) -> str:
        """Of the item that it writes."""
        return registry.name_of(self.target, WRITES[self.kind]) if self.kind in WRITES else self.target.name

    @property
    def fraction(self) -> float:
        return min(1.0, self.done / self.total) if self.total else 0.0

    def process(self) -> psutil.Process | None:
        with suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if abs(process.create_time() - self.born) < 2 and process.status() != psutil.STATUS_ZOMBIE:
                return process
        return None

    @property
    def is_orphaned(self) -> bool:
        """Whether the user has deleted what it wrote, or the place where it was to write."""
        if self.state == "running" or self.target.exists():
            return False
        return self.wrote or not (self.target.parent.exists() or self.target.is_relative_to(workspace()))

    def save(self) -> None:
        self.wrote = self.target.exists()
        self.write(_folder(self.target) / "job.json")


def problem_of(error: EaanError) -> str:
    """The message for the app, which has no flags to advise."""
    return f"{error.problem} Choose on the Data page." if isinstance(error, ChoiceError) else str(error)


def _folder(target: Path) -> Path:
    return workspace() / "jobs" / digest(str(target.resolve()))


def _turn(target: Path) -> FileLock:
    """Held for a moment by whoever starts or stops the job."""
    _folder(target).mkdir(parents=True, exist_ok=True)
    return FileLock(_folder(target) / ".lock")


def _new(
    kind: str, target: Path, arguments: Sequence[str], directory: Path, pid: int, datasets: Paths, runs: Paths
) -> Job:
    job = Job(
        kind=kind,
        target=target.resolve(),
        arguments=list(arguments),
        directory=directory,
        datasets=sorted({path for dataset in datasets for path in (dataset.resolve(), source_of(dataset))}),
        runs=[run.resolve() for run in runs],
        pid=pid,
        born=psutil.Process(pid).create_time(),
    )
    job.save()
    if kind in WRITES:
        registry.remember(WRITES[kind], job.target)
    return job


def _read(folder: Path) -> Job:
    job = Job.read(folder / "job.json")
    if job.state == "running" and not job.process():
        job = Job.read(folder / "job.json")  # it may have finished since the first look
        if job.state == "running" and not job.process():
            log = folder / "log.txt"
            tail = log.read_text("utf-8", "replace").strip().splitlines()[-6:] if log.exists() else []
            job.state, job.error = "dead", "\n".join(["The process ended without finishing.", *tail])
    return job


def find_job(target: Path) -> Job | None:
    job = _read(_folder(target)) if (_folder(target) / "job.json").exists() else None
    return None if job is None or job.is_orphaned else job


def list_jobs(*kinds: str, orphans: bool = False) -> list[Job]:
    """The jobs of these kinds, or of all, newest first."""
    jobs = []
    for file in (workspace() / "jobs").glob("*/job.json"):
        with suppress(EaanError):  # one damaged record must not hide the others
            jobs.append(_read(file.parent))
    jobs = [job for job in jobs if (orphans or not job.is_orphaned) and (not kinds or job.kind in kinds)]
    return sorted(jobs, key=lambda job: -job.born)


def with_unfinished(kind: registry.Kind, running_only: bool = False) -> dict[str, Path]:
    """The items of a kind, and those whose job has not finished writing them."""
    found = registry.listed(kind)
    for job in list_jobs():
        unfinished = job.state == "running" if running_only else job.state != "done"
        if WRITES.get(job.kind) == kind and unfinished and job.target not in found.values():
            found[registry.name_of(job.target, kind)] = job.target
    return found


def _apart() -> dict[str, Any]:
    """What keeps the server's Ctrl-C, and the closing of its console, from reaching a job."""
    if sys.platform == "win32":  # which ignores `start_new_session`; this gives the job a hidden console of its own
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def start_job(
    kind: str,
    target: Path,
    arguments: Sequence[str],
    datasets: Paths = (),
    runs: Paths = (),
    directory: Path | None = None,
) -> Job:
    """Run `eaan ARGUMENTS`, which reads these datasets and runs, apart from this process. Twice gives one job."""
    with _turn(target):
        if (job := find_job(target)) and job.state == "running":
            if job.arguments != list(arguments):
                raise EaanError(f"{job.name} has a running job with other settings. Stop it, or choose another name.")
            return job
        directory = directory or Path.cwd()
        with (_folder(target) / "log.txt").open("wb") as log:
            process = subprocess.Popen(
                [*EAAN, *arguments],
                cwd=directory,
                env={**os.environ, "EAAN_HOME": str(workspace())},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **_apart(),
            )
        return _new(kind, target, arguments, directory, process.pid, datasets, runs)


def resume_job(job: Job) -> Job:
    return start_job(job.kind, job.target, job.arguments, job.datasets, job.runs, job.directory)


def stop_job(target: Path) -> None:
    """Every job survives a kill, so stopping is one."""
    with _turn(target):
        job = find_job(target)
        if job and job.state == "running" and (process := job.process()):
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                for member in family:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()
                psutil.wait_procs([process], timeout=3)
            job.state = "stopped"
            job.save()
            trim()  # the room that it had reserved in the feature cache


def forget_job(target: Path) -> None:
    with suppress(EaanError):  # a damaged record names no process
        stop_job(target)
    shutil.rmtree(_folder(target), ignore_errors=True)


def dismiss_job(target: Path) -> None:
    """Forget a job that has ended. Another tab may have resumed it meanwhile."""
    job = find_job(target)
    if job and job.state != "running":
        forget_job(target)
        kind = WRITES.get(job.kind)
        if kind and not any(manifest.files() for manifest in registry.manifests(kind, job.target)):
            registry.forget(kind, job.target)


def _stamps(target: Path) -> dict[Path, int]:
    return {file: file.lstat().st_mtime_ns for file in target.glob("[!.]*")}


@contextmanager
def tracked(kind: str, target: Path, show: Progress, datasets: Paths = (), runs: Paths = ()) -> Iterator[Progress]:
    """Record this process as the job that writes `target`, whether the app or a shell started it.

    A shell's command that is refused, and leaves an item as it was, leaves the item's last job as it was too.
    """
    with _turn(target):
        other = find_job(target)
        if other and other.state == "running" and other.pid not in (os.getpid(), os.getppid()):
            raise InUse(f"{target} is in use by another process ({other.pid}).")
        job = _new(kind, target, sys.argv[1:], Path.cwd(), os.getpid(), datasets, runs)
    saved, before = 0.0, _stamps(target)

    def progress(stage: str, done: int, total: int) -> None:
        nonlocal saved
        show(stage, done, total)
        if stage != job.stage or time.monotonic() - saved > 0.5:
            job.stage, job.done, job.total, saved = stage, done, total, time.monotonic()
            job.save()

    try:
        yield progress
        job.state = "done"
    except KeyboardInterrupt:
        job.state = "stopped"
        raise
    except Exception as error:
        job.state, job.error = "failed", problem_of(error) if isinstance(error, EaanError) else repr(error)
        if isinstance(error, EaanError) and other and other.state != "running" and before and before == _stamps(target):
            job = other
        raise
    finally:
        with suppress(OSError):  # on a full disk the job's own error is the one to show
            job.save()
