"""Trains a network, epoch by epoch, from a checkpoint if there is one."""

import copy
import hashlib
import time
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import torch

from higgskit.compute.chunks import chunk_slices, thread_count
from higgskit.discriminants.roc import roc
from higgskit.errors import InputError
from higgskit.progress import Progress, silent
from higgskit.vbf.classifier import (
    Classifier,
    device,
    in_pieces,
    log_odds,
    logits,
    read_tensors,
    torch_threads,
    write_tensors,
)
from higgskit.vbf.networks import NETWORKS
from higgskit.vbf.networks.network import Network
from higgskit.vbf.sample import Sample, check_together


class _Labelled:
    """One part of both classes. Each class has half of the weight, and the mean weight is 1."""

    def __init__(self, network: Network, signal: Sample, background: Sample, part: str) -> None:
        classes = signal.part(part), background.part(part)
        both = replace(signal, events=ak.concatenate([each.events for each in classes]))
        self.inputs, self.size = network.inputs(both), len(both)
        self.labels = np.repeat([0, 1], [len(each) for each in classes])
        self.signed = np.concatenate([each.weights for each in classes])
        # With negative weights the loss would have no minimum.
        shares = [np.abs(each.weights) / np.abs(each.weights).sum() for each in classes]
        self.weights = (np.concatenate(shares) * self.size / 2).astype(np.float32)
        identity = (self.weights, both.events.met, ak.num(both.events.towers))
        self.digest = hashlib.sha256(
            b"".join(ak.to_numpy(a).tobytes() for a in identity)
        ).hexdigest()

    def summed_loss(self, network: Network, rows: np.ndarray) -> tuple[Any, ...]:
        """The loss, and then its gradient for each parameter."""
        outputs = logits(network, self.inputs, rows)
        labels, weights = (
            torch.from_numpy(c[rows]).to(device()) for c in (self.labels, self.weights)
        )
        loss = weights @ torch.nn.functional.cross_entropy(outputs, labels, reduction="none")
        return loss.item(), *torch.autograd.grad(loss, list(network.parameters()))


class _Run:
    """Everything that a checkpoint holds."""

    def __init__(self, kind: str, seed: int) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.network = NETWORKS[kind]().to(device())
        self.best, self.optimiser = copy.deepcopy(self.network), self.network.optimiser()
        self.history: list[dict[str, float]] = []

    def save(self, path: Path, key: str) -> None:
        states = {"now": self.network.state_dict(), "best": self.best.state_dict()}
        states |= self.optimiser.state_dict()["state"]
        tensors = {f"{group}/{n}": t for group, state in states.items() for n, t in state.items()}
        write_tensors(path, tensors, {"key": key, "history": self.history})

    def restore(self, path: Path, key: str) -> None:
        tensors, head = read_tensors(path)
        if head.get("key") != key:
            raise InputError(f"{path}: the checkpoint of another training; delete it to start anew")
        states: dict[str, dict[str, torch.Tensor]] = {}
        for place, tensor in tensors.items():
            group, name = place.split("/")
            states.setdefault(group, {})[name] = tensor
        self.network.load_state_dict(states.pop("now"))
        self.best.load_state_dict(states.pop("best"))
        moments = {"state": {int(index): state for index, state in states.items()}}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | moments)
        self.history = head["history"]

    def epoch(self, events: _Labelled, order: np.ndarray, span: tuple[float, float]) -> float:
        """One pass, through the `span` of a schedule from 0 to 1. Returns the mean loss."""
        self.network.train()
        batches = [order[rows] for rows in chunk_slices(len(order), self.network.batch_size)]
        total = 0.0
        for done, batch in zip(np.linspace(*span, len(batches), False), batches, strict=True):
            if len(batch) == 1:  # it has no spread to be normalised by
                continue
            self.optimiser.param_groups[0]["lr"] = self.network.learning_rate(float(done))
            pieces = in_pieces(self.network, partial(events.summed_loss, self.network), batch)
            losses, *gradients = zip(*pieces, strict=True)
            for parameter, parts in zip(self.network.parameters(), gradients, strict=True):
                parameter.grad = reduce(torch.add, parts) / len(batch)
            total += sum(losses)
            self.optimiser.step()
        return total / len(order)

    def validate(self, events: _Labelled) -> dict[str, float]:
        odds = log_odds(self.network, events.inputs, events.size)
        signal = events.labels == 0
        loss = float(np.mean(events.weights * np.logaddexp(0, np.where(signal, -odds, odds))))
        if all(loss < epoch["validation_loss"] for epoch in self.history):
            self.best.load_state_dict(self.network.state_dict())
        curve = roc(odds[signal], odds[~signal], events.signed[signal], events.signed[~signal])
        return {"validation_loss": loss, "validation_auc": curve.auc}


def train(
    signal: Sample,
    background: Sample,
    network: str = "cloud",
    *,
    epochs: int | None = None,
    seed: int = 1,
    threads: int | None = None,
    checkpoint: str | Path | None = None,
    progress: Progress = silent,
) -> Classifier:
    """Trains `cloud`, `cnn`, `cnn-fine` or `baseline`, and keeps the epoch that validates best.

    The file `checkpoint` is written after each epoch. The same call goes on from there.
    """
    if network not in NETWORKS:
        raise InputError(f"the network must be one of {', '.join(NETWORKS)}, not {network!r}")
    epochs = NETWORKS[network].epochs if epochs is None else epochs
    if epochs < 1:
        raise InputError(f"epochs must be 1 or more, not {epochs}")
    check_together([signal, background])
    run = _Run(network, seed)
    training, validation = (
        _Labelled(run.network, signal, background, part) for part in ("training", "validation")
    )
    key = f"{network} {epochs} {seed} {training.digest} {validation.digest}"
    if checkpoint and Path(checkpoint).exists():
        run.restore(Path(checkpoint), key)
    for epoch in range(len(run.history), epochs):
        began = time.perf_counter()
        order = np.random.default_rng([seed, epoch]).permutation(training.size)
        with torch_threads(thread_count(threads)):
            loss = run.epoch(training, order, (epoch / epochs, (epoch + 1) / epochs))
            figures = {"loss": loss} | run.validate(validation)
        run.history.append(figures | {"seconds": time.perf_counter() - began})
        if checkpoint:
            run.save(Path(checkpoint), key)
        progress((epoch + 1) / epochs, f"{network}: validation AUC {figures['validation_auc']:.4f}")
    return Classifier(network, run.best, run.history)
