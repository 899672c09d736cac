"""What `higgskit vbf simulate` leaves behind when it fails."""

from pathlib import Path

import pytest

pytest.importorskip("pythia8mc")


def test_a_mistake_does_not_leave_the_pool_of_pileup(call, tmp_path, monkeypatch):
    from higgskit.vbf.simulation.shards import Shards

    def run(shards, output, job, real=Shards._run):
        return real(shards, output, job) if job else Path(output).touch()  # the pool is slow

    monkeypatch.setattr(Shards, "_run", run)
    options = "-n", 2, "--pileup", 5, "--pythia", "No:such = 1", "-o", "out.parquet"
    assert "No:such" in call("higgskit", "vbf", "simulate", "vbf", *options, status=2).stderr
    assert not list(tmp_path.iterdir())
