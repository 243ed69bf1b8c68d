"""Independent tasks: here one by one, in a few local processes, or on a Ray cluster."""

import os
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from joblib import Parallel, delayed

from eaan.errors import EaanError
from eaan.files import with_claims
from eaan.model import fusion_files

Task = TypeVar("Task")
Result = TypeVar("Result")
RETRIES = 5  # for a task whose worker dies


@dataclass(frozen=True)
class Workers:
    processes: int = 1
    ray_address: str | None = None

    def run(self, work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
        """Each task with its result, as soon as it is finished."""
        if self.ray_address:
            return _on_ray(self.ray_address, with_claims(work), tasks)
        if self.processes == 1:
            return ((task, work(task)) for task in tasks)
        # joblib takes the mapped feature cache for a leak, and renews the worker between tasks. Nothing is lost.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
        pool = Parallel(self.processes, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        work = with_claims(work)
        numbered = pool(delayed(_numbered)(number, work, task, os.getpid()) for number, task in enumerate(tasks))
        return ((tasks[number], result) for number, result in numbered)


def _numbered(number: int, work: Callable[[Task], Result], task: Task, parent: int) -> tuple[int, Result]:
    if os.getppid() != parent:  # the command was killed, and its queued tasks must not outlive it
        os._exit(1)
    return number, work(task)


def _with_fusions(work: Callable[[Task], Result], task: Task, sources: Sequence[bytes]) -> Result:
    """Another machine has a workspace of its own, which lacks the fusion files that the command names."""
    for source in sources:
        fusion_files.allow(source)
    return work(task)


def _on_ray(address: str, work: Callable[[Task], Result], tasks: Sequence[Task]) -> Iterator[tuple[Task, Result]]:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise EaanError('--ray-address needs the ray extra: pip install ".[ray]"') from None
    if not ray.is_initialized():
        try:
            ray.init(address, log_to_driver=False, logging_level="ERROR")
        except (ConnectionError, ValueError) as error:
            raise EaanError(f"No Ray cluster answers at {address}: {error}") from None
    gpus = int(ray.cluster_resources().get("GPU", 0) > 0)
    remote: Any = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=RETRIES)(_with_fusions)
    shared = ray.put(work)  # it carries the datasets' tables, which are sent to each machine once
    waiting = {remote.remote(shared, task, fusion_files.allowed_here()): task for task in tasks}
    while waiting:
        (ready,), _ = ray.wait(list(waiting))
        try:
            result = ray.get(ready)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error
        yield waiting.pop(ready), result
