"""Files that higgskit wrote itself: transfer functions, MEM weights and VBF samples."""

import json
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZIP_LZMA

import awkward as ak
import numpy as np
import pytest
from hypothesis import given, settings
from robustness.damage import RANDOM, damaged_bytes, damaged_document, outcome

from higgskit import InputError
from higgskit.compute.parts import load_part
from higgskit.mem.efficiency import Efficiency
from higgskit.mem.shapes import CrystalBall, DoubleGaussian, Gaussian
from higgskit.mem.store import load_transfer, save_transfer
from higgskit.mem.tabulated import Tabulated
from higgskit.mem.transfer import TypeII
from higgskit.mem.weighing import Weights
from higgskit.vbf.sample import Sample, no_events

SHAPES = [
    Gaussian((0.05, 0.8)),
    DoubleGaussian(0.1, 0.3, 0.2),
    CrystalBall(0.1, 1.5, 3.0),
    Tabulated((5.0, 500.0), (0.0, 2.0), [[0, 1, 0], [1, 2, 1]]),
]
TRANSFER = TypeII(SHAPES, 20.0, (1, 2, 3), 0.01).with_efficiency(Efficiency.constant(0.9))

VALUES = np.arange(6.0).reshape(2, 1, 3)
GRID = {"mass": np.array([120.0, 125.0, 130.0])}
WEIGHTS = Weights(("a",), GRID, VALUES, VALUES / 9, np.zeros(2, int), np.ones(2, bool), VALUES[1])

TOWER = {"pt": 50.0, "eta": 1.0, "phi": 2.0}
EVENT = {"number": 1, "weight": 0.5, "met": 250.0, "met_phi": 1.0, "towers": [TOWER] * 3}
EVENT |= {"jets": [TOWER | {"mass": 5.0, "b_tag": False, "tau_tag": True}], "clean_towers": [TOWER]}
SAMPLE = Sample(
    "vbf",
    ak.enforce_type(ak.Array([EVENT] * 2), no_events().type.content),
    1.5,
    {"simulated": [9.0, 4.5]},
    [{"source": "seed 1"}],
)


@pytest.fixture(scope="module")
def saved(folder):
    save_transfer(folder / "transfer", TRANSFER)
    WEIGHTS.save(folder / "weights")
    SAMPLE.save(folder / "sample")
    return {name: (folder / name).read_bytes() for name in ("transfer", "weights", "sample")}


@settings(max_examples=100)
@given(random=RANDOM)
def test_a_transfer_function_that_is_accepted_can_be_stored_again(folder, saved, random):
    content = damaged_document(json.loads(saved["transfer"]), random)
    if function := outcome(load_transfer, folder / "jets.json", content):
        save_transfer(folder / "again.json", function)
        assert "NaN" not in (folder / "again.json").read_text()
        assert load_transfer(folder / "again.json").cut == function.cut


@pytest.mark.parametrize("method", [ZIP_DEFLATED, ZIP_BZIP2, ZIP_LZMA, 99])
def test_a_changed_method_of_compression_is_damage(folder, saved, method):
    content = bytearray(saved["weights"])
    content[content.index(b"PK\1\2") + 10] = method  # in the zip file's directory
    (path := folder / "method.npz").write_bytes(content)
    with pytest.raises(InputError, match=r"method\.npz: the file is truncated or damaged"):
        Weights.load(path)
    assert load_part(path) is None


def test_other_arrays_are_not_weights(folder):
    np.savez(folder / "other.npz", values=[1.0])
    np.save(folder / "other.npy", [1.0])
    for name in ("other.npz", "other.npy"):
        with pytest.raises(InputError, match=f"{name}: not a file of weights"):
            Weights.load(folder / name)


@settings(max_examples=100)
@given(random=RANDOM)
def test_damage_to_weights_is_noticed_or_harmless(folder, saved, random):
    found = outcome(Weights.load, folder / "weights.npz", damaged_bytes(saved["weights"], random))
    np.testing.assert_equal(vars(found or WEIGHTS), vars(WEIGHTS))


@settings(max_examples=100)
@given(random=RANDOM)
def test_damage_to_a_sample_is_noticed_or_harmless(folder, saved, random):
    found = outcome(Sample.load, folder / "vbf.parquet", damaged_bytes(saved["sample"], random))
    if found is not None:
        assert found.events.tolist() == SAMPLE.events.tolist()
        assert vars(found) | {"events": None} == vars(SAMPLE) | {"events": None}
