"""Runs the jobs of a simulation in parallel, and keeps finished ones for a later attempt."""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, Self

from higgskit.compute.parts import part_path, require_shared
from higgskit.compute.spread import spread
from higgskit.errors import InputError
from higgskit.progress import Progress
from higgskit.vbf.sample import Sample, joined
from higgskit.vbf.simulation.settings import Settings


class Shards:
    """A folder under `parent`, named after everything that decides the events."""

    def __init__(self, parent: Path, settings: Settings, source: str) -> None:
        self._settings = settings
        described = json.dumps([asdict(settings), source]).encode()
        self.folder = part_path(parent.resolve(), "shards", described)

    def collect(
        self, jobs: Sequence[Mapping[str, Any]], threads: int | None, progress: Progress
    ) -> Sample:
        work, samples = partial(self._shard, self.pileup_pool()), []
        for path in spread(work, list(enumerate(jobs)), threads, keep=False):
            samples.append(Sample.load(path))
            progress(len(samples) / len(jobs), f"simulating {self._settings.process}")
        return joined(samples)

    def _shard(self, pool: Path, numbered: tuple[int, Mapping[str, Any]]) -> Path:
        shard, job = numbered
        require_shared(self.folder)
        path = self.folder / f"{shard}-{job.get('size', 'all')}.parquet"
        self._run(path, {"shard": shard, "pool": str(pool), **job})
        return path

    def __enter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        """Finished shards stay, for whoever owns `parent` to discard once the sample is safe."""
        for part in self.folder.glob("*.lhe"):
            part.unlink()
        if not any(self.folder.glob("*.parquet")):
            shutil.rmtree(self.folder)

    def pileup_pool(self) -> Path:
        """Beside the folder, since it serves every sample of this energy."""
        path = part_path(self.folder.parent, "npz", f"pile-up at {self._settings.sqrts}".encode())
        if self._settings.pileup:
            self._run(path, {})
        return path

    def _run(self, output: Path, job: Mapping[str, Any]) -> None:
        if output.exists():
            return
        order = json.dumps({"output": str(output), "settings": asdict(self._settings), "job": job})
        command = [sys.executable, "-P", "-m", "higgskit.vbf.simulation.worker"]
        run = subprocess.run(command, input=order, capture_output=True, text=True)
        if run.returncode:
            stopped = f"the simulation stopped with status {run.returncode}: {run.stderr[-1500:]}"
            cause = run.stderr.strip().rpartition("\n")[2] if run.returncode == 2 else stopped
            said = re.findall(r"PYTHIA (?:Error|Abort).*", run.stdout)[:1]
            raise InputError("; ".join([f"{self._settings.process}: {cause}", *said]))
