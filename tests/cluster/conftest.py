import os
import signal
import sys

import cloudpickle
import distributed
import pytest

# Workers cannot import this file.
cloudpickle.register_pickle_by_value(sys.modules[__name__])


class Assassin(distributed.WorkerPlugin):
    """Kills the first worker that starts a second task, so that it dies with work in hand."""

    name = "assassin"

    def __init__(self, mark):
        self.mark, self.started = mark, 0

    def transition(self, key, start, finish, **_):
        self.started += finish == "executing"
        if self.started == 2 and not self.mark.exists():
            self.mark.touch()
            os.kill(os.getpid(), signal.SIGKILL)


@pytest.fixture(scope="package")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(set_as_default=False, **options) as client:
        yield client


@pytest.fixture
def assassin(tmp_path):
    yield Assassin(tmp_path / "killed")
    assert (tmp_path / "killed").exists()


@pytest.fixture
def unreliable(client, assassin):
    """The client, of whose workers one dies during the test."""
    client.wait_for_workers(2)
    client.register_plugin(assassin)
    yield client
    client.unregister_worker_plugin("assassin")


@pytest.fixture
def tasks(client):
    """Counts the tasks that the scheduler has been given since the last call."""

    def total():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    def since():
        before, since.total = since.total, total()
        return since.total - before

    since.total = total()
    return since
