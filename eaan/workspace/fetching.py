"""The job that downloads a run's encoders."""

from pathlib import Path

from eaan.home import workspace
from eaan.workspace import jobs
from eaan.workspace.runs import Run


def fetch_target(run: Run) -> Path:
    """It only names the job: the files go to the hub's cache."""
    return workspace() / "encoders" / run.name


def start_fetch(run: Run) -> jobs.Job:
    return jobs.start_job("fetch", fetch_target(run), ["fetch", str(run.folder)])
