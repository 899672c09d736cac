from dataclasses import replace

import awkward as ak
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import vector
from hypothesis import given, settings
from hypothesis import strategies as st

from higgskit import InputError, vbf
from higgskit.vbf.detector.objects import wrapped
from higgskit.vbf.sample import joined, no_events


def turned(sample, angle, side):
    events = sample.events
    for name in ("jets", "towers"):
        objects = ak.with_field(events[name], wrapped(events[name].phi + np.float64(angle)), "phi")
        events = ak.with_field(events, ak.with_field(objects, side * objects.eta, "eta"), name)
    return replace(sample, events=events)


@settings(max_examples=8)
@given(angle=st.floats(-3, 3), side=st.sampled_from([-1, 1]))
def test_images_and_variables_ignore_rotation_and_reflection(signal, angle, side):
    other = turned(signal, angle, side)
    moved = vbf.images(other)[:] != vbf.images(signal)[:]
    assert moved.sum() < 10  # a tower on the edge of a pixel may be rounded across
    ours, theirs = vbf.variables(signal), vbf.variables(other)
    for name in ("mjj", "delta_phi", "z3", "ht_central"):
        np.testing.assert_allclose(np.abs(ours[name]), np.abs(theirs[name]), 1e-4, 1e-5)


@pytest.mark.parametrize(("pixel", "shape", "pad"), [(0.17, (59, 45), 4), (0.08, (125, 95), 8)])
def test_images_hold_all_the_energy_with_the_leading_jet_in_the_middle(signal, pixel, shape, pad):
    images = vbf.images(signal, pixel)[:]
    assert images.shape == (len(signal), *shape)
    total = ak.sum(signal.events.towers.pt, axis=1)
    np.testing.assert_allclose(images[..., pad:-pad].sum(axis=(1, 2)), total, 1e-5)
    np.testing.assert_array_equal(images[..., :pad], images[..., -2 * pad : -pad])
    row, column = np.unravel_index(images.sum(axis=0).argmax(), shape)
    assert (row > shape[0] // 2, column) == (True, shape[1] // 2)


def test_the_dijet_mass_agrees_with_vector(signal):
    jets = vector.zip({name: signal.events.jets[name] for name in ("pt", "eta", "phi", "mass")})
    np.testing.assert_allclose(vbf.variables(signal)["mjj"], (jets[:, 0] + jets[:, 1]).mass, 1e-3)


def test_parts_share_no_event_and_keep_the_cross_section(signal):
    parts = [signal.part(name) for name in ("training", "validation", "test")]
    numbers = ak.concatenate([part.events.number for part in parts])
    assert sorted(numbers) == sorted(set(signal.events.number))
    for part in parts:
        assert part.cross_section[0] == pytest.approx(signal.cross_section[0])


def test_mixtures(signal, background):
    total = signal.cross_section[0] + background.cross_section[0]
    assert vbf.mix([signal, background]).cross_section[0] == pytest.approx(total)
    shared = vbf.mix([signal, background], {"vbf": 3, "z": 1})
    assert shared.weights[: len(signal)].sum() == pytest.approx(0.75 * total)
    again = replace(signal, origins=[signal.origins[0] | {"source": "another seed"}])
    assert vbf.mix([signal, again]).cross_section[0] == pytest.approx(signal.cross_section[0])
    with pytest.raises(InputError, match="given twice"):
        vbf.mix([signal, signal])
    sliced = replace(again, origins=[again.origins[0] | {"pythia": ["PhaseSpace:pTHatMin = 300"]}])
    with pytest.raises(InputError, match="differ in their pythia settings"):
        vbf.mix([signal, sliced])
    with pytest.raises(InputError, match="not known"):
        vbf.mix([replace(signal, luminosity=None), background])
    with pytest.raises(InputError, match="differ in their sqrts"):
        vbf.mix([background, replace(signal, origins=[signal.origins[0] | {"sqrts": 8000}])])
    piled = replace(signal, origins=[signal.origins[0] | {"pileup": 50}])
    with pytest.raises(InputError, match="differ in their pileup"):
        vbf.train(piled, background)


def test_a_sample_may_be_empty(signal, tmp_path):
    empty = replace(signal, events=no_events(), cut_flow={}, origins=[])
    empty.save(tmp_path / "empty.parquet")
    both = joined([vbf.Sample.load(tmp_path / "empty.parquet"), signal])
    assert (both.events.type, both.cut_flow) == (signal.events.type, signal.cut_flow)


def test_a_file_gives_the_sample_back_and_others_are_refused(signal, tmp_path):
    path = tmp_path / "sample.parquet"
    signal.save(path)
    loaded = vbf.Sample.load(path)
    assert loaded.events.tolist() == signal.events.tolist()
    assert loaded.cross_section == signal.cross_section
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="truncated or damaged"):
        vbf.Sample.load(path)
    pq.write_table(pa.table({"x": [1]}), path)
    with pytest.raises(InputError, match="not a sample"):
        vbf.Sample.load(path)
