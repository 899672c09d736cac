"""`cluster`: Dask's workers in place of this machine's threads."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from higgskit.compute.chunks import thread_count
from higgskit.compute.parts import discard_parts
from higgskit.compute.spread import CLUSTER
from higgskit.errors import InputError

_WORKERS_PER_CORE = 4
_LOCAL_SETTINGS = {
    # Dask makes glibc give freed memory back at once, and then each chunk costs page faults.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # These feed a dashboard that we do not show, and take their time from the workers' cores.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "2s",
}


@contextmanager
def cluster(workers: Any, resume: str | Path | None = None) -> Iterator[Any]:
    """Within this block, `score`, `generate`, toys, MEM weights and VBF simulation run on Dask.

    The results are those of a single machine. The block gives the `Client`.

    Parameters
    ----------
    workers
        A `dask.distributed.Client`, the address of a scheduler, or a number of processes to start
        on this machine.
    resume
        A folder for finished parts, from which the same program goes on after an interruption.
        They are removed when the block ends without an error.
    """
    if not find_spec("distributed"):
        raise InputError('a cluster needs the extra dask; in a clone: pip install ".[dask]"')
    from distributed import KilledWorker

    from higgskit.compute.dask_workers import DaskWorkers

    folder = None if resume is None else Path(resume).resolve()
    with ExitStack() as stack:
        client = _client(workers, stack)
        stack.callback(CLUSTER.reset, CLUSTER.set(DaskWorkers(client, folder)))
        try:
            yield client
        except KilledWorker as error:
            raise OSError("one task stopped several workers; do they lack memory?") from error
        except CancelledError as error:
            raise OSError("the cluster's scheduler was lost, or cancelled the job") from error
    if folder:
        discard_parts(folder)


def _client(workers: Any, stack: ExitStack) -> Any:
    import dask
    from distributed import Client, LocalCluster

    if isinstance(workers, Client):
        return workers
    if is_local := isinstance(workers, int) and workers > 0:
        if workers > (most := _WORKERS_PER_CORE * thread_count(None)):
            raise InputError(f"this machine takes at most {most} workers, not {workers}")
        stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
        workers = stack.enter_context(
            LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                # With keys for this run alone: a plain port would obey any user of the machine.
                security=True,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
                silence_logs=logging.CRITICAL,  # A task's error is raised here, once.
                preload="higgskit.compute.dask_workers",
            )
        )
    elif not isinstance(workers, str):
        raise InputError(f"workers must be a Client, an address or 1 or more, not {workers!r}")
    try:
        return stack.enter_context(
            Client(workers, set_as_default=False, direct_to_workers=is_local)
        )
    except (OSError, ValueError) as error:
        raise InputError(f"{workers}: cannot reach a Dask scheduler ({error})") from error
