"""The job that downloads a run's encoders, or makes a run of a pretrained model."""

from pathlib import Path

from eaan.home import workspace
from eaan.workspace import jobs
from eaan.workspace.names import slug
from eaan.workspace.runs import Run


def fetch_target(wanted: Run | str) -> Path:
    """It only names the job: the files go to the hub's cache. A text is a name such as `hf:NAME`."""
    return workspace() / "encoders" / (wanted.name if isinstance(wanted, Run) else slug(wanted[-80:]))


def start_fetch(wanted: Run | str) -> jobs.Job:
    argument = str(wanted.folder) if isinstance(wanted, Run) else wanted
    return jobs.start_job("fetch", fetch_target(wanted), ["fetch", argument])
