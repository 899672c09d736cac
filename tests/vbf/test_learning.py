import json
from dataclasses import replace

import awkward as ak
import numpy as np
import pyhf
import pytest

from higgskit import InputError, vbf
from higgskit.studies.vbf import stages, study
from higgskit.vbf.networks import NETWORKS


def test_the_cnn_has_the_layers_of_the_paper():
    convolutions = 64 * (16 + 1) + 5 * 64 * (16 * 64 + 1)
    for kind, flat in (("cnn", 64 * 7 * 5), ("cnn-fine", 64 * 15 * 11)):
        dense = (flat + 1) * 300 + 2 * 301 * 300 + 301 * 2
        assert sum(p.numel() for p in NETWORKS[kind]().parameters()) == convolutions + dense


@pytest.mark.parametrize("kind", ["cloud", "baseline"])
def test_networks_learn_and_their_files_give_the_same_scores(kind, signal, background, tmp_path):
    classifier = vbf.train(signal, background, kind, threads=1)
    assert vbf.evaluate(classifier, signal, background).auc > 0.7
    classifier.save(tmp_path / "net")
    loaded = vbf.Classifier.load(tmp_path / "net")
    np.testing.assert_array_equal(loaded.score(signal), classifier.score(signal))
    one = replace(signal, events=signal.events[7:8])
    assert classifier.score(one) == pytest.approx(classifier.score(signal)[7], abs=1e-5)


def test_test_events_have_no_part_in_the_training(signal, background):
    is_test = np.isin(signal.events.number, signal.part("test").events.number)
    without = replace(signal, events=signal.events[~is_test])
    first, second = (vbf.train(each, background, epochs=3, threads=1) for each in (signal, without))
    np.testing.assert_allclose(first.score(signal), second.score(signal), atol=1e-6)


@pytest.mark.parametrize("kind", ["cloud", "cnn"])
def test_a_resumed_training_ends_as_an_unbroken_one(kind, signal, background, tmp_path):
    def interrupt(done, text):
        raise KeyboardInterrupt

    few = [replace(s, events=s.events[:40]) for s in (signal, background)]
    keywords = {"epochs": 2, "threads": 1, "checkpoint": tmp_path / "checkpoint"}
    with pytest.raises(KeyboardInterrupt):
        vbf.train(*few, kind, progress=interrupt, **keywords)
    epochs = []
    resumed = vbf.train(*few, kind, progress=lambda done, text: epochs.append(done), **keywords)
    whole = vbf.train(*few, kind, epochs=2, threads=1)
    assert epochs == [1]
    assert resumed.history[1]["validation_loss"] == whole.history[1]["validation_loss"]
    with pytest.raises(InputError, match="another training"):
        vbf.train(signal, background, kind, **keywords)


def test_a_limit_without_systematics_follows_the_counting_formula(signal, background):
    class Blind:
        def score(self, sample):
            return np.zeros(len(sample))

    errors = vbf.Uncertainties(0, 0, 0, as_many_as_data=True)
    s, b = (300 * sample.cross_section[0] for sample in (signal, background))
    found = vbf.limit(signal, background, Blind(), 300, errors)
    assert found.median == pytest.approx(1.96 * np.sqrt(2 * b) / s, rel=0.01)


def test_the_commands_run_the_chain(run, files, tmp_path, request):
    def numbers(*arguments):
        return json.loads(run("higgskit", "vbf", *arguments, "--json").stdout)

    fast = ["--pythia", "PartonLevel:MPI = off"]
    assert numbers("simulate", "ggf", "-n", 12, *fast, "-o", "ggf.parquet")["events"] == 12
    assert len(numbers("train", *files, "--epochs", 10, "-o", "net")["history"]) == 10
    assert numbers("evaluate", "net", *files, "--plot", "roc.png")["net"]["auc"] > 0.6
    ours = numbers("limit", "net", *files, "-s", "ggf.parquet", "--workspace", "w.json")
    assert sorted(p.name for p in tmp_path.iterdir()) == ["ggf.parquet", "net", "roc.png", "w.json"]

    workspace = pyhf.Workspace(json.loads((tmp_path / "w.json").read_text()))
    model = workspace.model()
    assert model.config.nmaindata == len(ours["edges"]) + 1
    # At counts this large, pyhf's default optimiser stops early, and moves CLs by up to a tenth.
    request.addfinalizer(lambda: pyhf.set_backend("numpy", pyhf.optimize.scipy_optimizer()))
    pyhf.set_backend("numpy", pyhf.optimize.minuit_optimizer(tolerance=1e-3))
    cls = pyhf.infer.hypotest(ours["median"], workspace.data(model), model, return_expected=True)
    assert float(cls[1]) == pytest.approx(0.05, abs=1e-3)
    assert (
        "also an input" in run("higgskit", "vbf", "train", *files, "-o", files[1], status=2).stderr
    )


def test_the_study_resumes_from_its_stages(signal, background, tmp_path, monkeypatch):
    def stand_in(process, n, **keywords):
        made.append(process)
        sample = signal if process in ("vbf", "ggf") else background
        source = f"{process} {keywords['recoil']}"
        origin = sample.origins[0] | {"source": source, "pileup": keywords["pileup"]}
        return replace(sample, process=process, events=sample.events[:60], origins=[origin])

    made = []
    monkeypatch.setattr(vbf, "simulate", stand_in)
    monkeypatch.setattr(study, "QUICK", stages.Size(60, 1, ("cnn",), ()))
    weighted = ak.with_field(signal.events[:40], signal.events.weight[:40] * 2, "weight")
    replace(signal, events=weighted).save(further := tmp_path / "<NLO>.parquet")
    first, second = (study.run(tmp_path, True, threads=1, further=[further]) for _ in range(2))
    assert made == ["w", "z", "vbf", "vbf", "ggf"]
    assert first.as_json() == second.as_json()
    table = first.as_json()["results"]["table1"]["auc"]
    assert list(table["cnn, trained on Dipole-LO"]) == ["Global-LO", "Dipole-LO", "<NLO>"]
    assert "&lt;NLO&gt;" in first.page.read_text()
    piled = first.as_json()["results"]["table1_pileup"]["auc"]
    assert list(piled["cloud, trained on Global-LO"]) == ["Global-LO", "Dipole-LO"]

    replace(background, process="ew-z", luminosity=None).save(unknown := tmp_path / "ew.parquet")
    with pytest.raises(InputError, match=r"ew\.parquet: the limits need the cross section"):
        study.run(tmp_path, True, seed=2, threads=1, further=[unknown])

    monkeypatch.setattr(stages, "code_digest", lambda: b"another version")
    study.run(tmp_path, True, threads=1)
    assert made[5:] == made[:5]
