from dataclasses import replace

import mem_checks as checks
import numpy as np
import pytest

import higgskit as hk
from higgskit import mem
from higgskit.mem.integrator import integrate
from higgskit.mem.leptons import mapping
from higgskit.mem.leptons.guess import Guess

CHANNELS = {"signal": mem.FourLeptons(), "background": mem.FourLeptons("ZZ")}
MASSES = np.linspace(123, 127, 5)


@pytest.fixture(scope="module")
def calculator():
    return mem.Calculator(CHANNELS, {"mass": MASSES}, 1, normalisation_error=0.015)


@pytest.fixture(scope="module")
def events():
    signal, background = CHANNELS.values()
    return hk.Events.concatenate([signal.simulate(600, seed=1), background.simulate(900, seed=2)])


def test_weights_match_a_plain_integration(calculator, events):
    found = calculator.weights(events[:2], mem.Accuracy(0.003, floor=0))
    ours = (found.values * found.cross_sections)[..., 2]
    for row, event in zip(ours, (events[0], events[1]), strict=True):
        for value, process, mass in zip(row, CHANNELS.values(), (125.0, None), strict=True):
            plain, error = checks.plain_lepton_integral(process, event, mass, 2**16)
            assert error < 0.05 * plain
            assert abs(value - plain) < 3 * np.hypot(error, 0.003 * value)


def test_the_probability_integrates_to_one(calculator):
    total, error = checks.lepton_total_probability(calculator, 20_000, seed=1)
    assert (error < 0.08).all()
    assert (np.abs(total - 1) < 3 * error).all()


def test_pseudo_data_give_back_the_mass_and_the_fraction(calculator, events):
    result = mem.fit(calculator.weights(events, mem.Accuracy(0.03)))
    assert result.is_valid
    assert abs(result["mass"].pull(125)) < 3
    assert abs(result["fraction_signal"].pull(0.4)) < 3
    ratio = result.likelihood.discriminant("signal", **result.values)
    assert np.median(ratio[:600]) > 100 * np.median(ratio[600:])


def test_a_grid_that_is_coarser_than_the_resolution_gives_the_same_fit(events):
    sample, accuracy = events[np.r_[:100, 600:700]], mem.Accuracy(0.02)
    calculator = mem.Calculator(CHANNELS, {"mass": np.arange(114, 136.0)}, 1, 0.05)
    fine = calculator.weights(sample, accuracy)
    expected = mem.fit(fine)["mass"]
    for start in range(3):
        some = slice(start, None, 3)
        arrays = {k: getattr(fine, k)[..., some] for k in ("values", "errors", "cross_sections")}
        found = mem.fit(replace(fine, grid={"mass": fine.grid["mass"][some]}, **arrays))["mass"]
        assert found[:3] == pytest.approx(expected[:3], abs=0.5 * expected.error)


@np.errstate(all="ignore")  # as `Calculator` does
def integrals(process, rows, masses, error, floor=0.05, **changes):
    grid = {"mass": np.array(masses)} if process.parameters else {}
    integrand = process.integrand(rows, grid)._replace(**changes)
    return integrate([integrand], [1.0], [[n] for n in range(len(rows))], error, floor, 2**21)[0][0]


def assert_agree(found, expected):
    least = 1e-4 * expected.values.reshape(len(expected.values), -1).max(axis=1)
    allowed = 4 * np.hypot(found.errors, expected.errors).T + least
    assert (allowed > np.abs(found.values - expected.values).T).all()


def test_a_tail_is_not_missed_far_above_the_measured_mass(monkeypatch):
    """Against many points that do not follow the tail."""
    process = mem.FourLeptons(electron=mem.CrystalBall(0.022, 1.0, 3.0))
    rows = process.observe(process.simulate(12, seed=4)).rows[8:]
    found = integrals(process, rows, [125.0, 131.0], 0.01)
    monkeypatch.setattr(mapping, "_TAIL_GROWTH", 0.0)
    many = integrals(process, rows, [125.0, 131.0], 0.01, 0.0, unwarped_sums=None, first=4096)
    assert_agree(found, many)


def test_a_soft_lepton_may_have_lost_most_of_its_momentum():
    """A muon that alone makes up for 7 GeV of m4l lies a hundred widths out, or more."""
    process = mem.FourLeptons(muon=mem.CrystalBall(0.01, 0.7, 2.0))
    events = process.simulate(300, 121, seed=2)
    rows = process.observe(events).rows
    rows = rows[(rows[:, 0] == 13) & (rows[:, 4:6].min(axis=1) < 6.5)][:4]
    assert len(rows) == 4
    many = integrals(process, rows, [128.0], 0.01, unwarped_sums=None, first=2048)
    assert_agree(integrals(process, rows, [128.0], 0.01), many)


@pytest.mark.parametrize("hypothesis", ["0+", "2+m", "ZZ"])
@pytest.mark.parametrize("recoil", [0, 30])
def test_the_guess_leaves_no_trace_in_the_weights(monkeypatch, hypothesis, recoil):
    """One with the wrong Z mass, against points that are not chosen from candidates."""
    process = mem.FourLeptons(hypothesis, recoil=mem.Recoil(mean=recoil))
    rows, right = process.observe(process.simulate(4, seed=5)).rows, Guess.of
    expected = integrals(process, rows, [125.0], 0.003, unwarped_sums=None, first=256)
    wrong = hk.Electroweak(z_mass=93.0)
    monkeypatch.setattr(Guess, "of", lambda *given, z, recoil: right(*given, wrong, recoil))
    assert_agree(integrals(process, rows, [125.0], 0.003), expected)


SATELLITE = mem.DoubleGaussian(0.01, 0.015, 0.1, tail_mean=0.75)


@pytest.mark.parametrize("shape", [SATELLITE, mem.Tabulated.of(SATELLITE, ratio=(0.6, 1.1))])
@pytest.mark.parametrize(("hypothesis", "mass"), [("0+", 134.0), ("ZZ", None)])
def test_a_second_peak_is_not_missed(events, shape, hypothesis, mass):
    process = mem.FourLeptons(hypothesis, electron=shape, muon=shape, own_errors=False)
    found = integrals(process, process.observe(events[:2]).rows, [mass], 0.01)
    for number, value in enumerate(found.values.ravel()):
        event = events[number]
        plain, error = checks.plain_lepton_integral(process, event, mass, 2**19, shape=SATELLITE)
        assert error < 0.1 * plain
        assert abs(value - plain) < 3.5 * np.hypot(error, 0.01 * value)


def test_errors_cover_the_scatter_of_a_double_gaussian(events):
    shape = mem.DoubleGaussian(0.012, 0.05, 0.1)
    process = mem.FourLeptons(electron=shape, muon=shape)
    calculator = mem.Calculator(process, {"mass": MASSES}, 1, normalisation_error=0.1)
    ratio, _ = checks.scatter_over_error(calculator, events[:12], mem.Accuracy(), 8)
    assert ratio == pytest.approx(1, abs=0.15)


def test_errors_cover_the_scatter(calculator, events):
    ratio, _ = checks.scatter_over_error(calculator, events[:40], mem.Accuracy(), 8)
    assert ratio == pytest.approx(1, abs=0.2)


def test_no_recoil_is_the_limit_of_a_small_one():
    still = replace(CHANNELS["signal"], recoil=mem.Recoil(mean=0))
    events = still.simulate(3, seed=3)
    channels = {"still": still, "nearly": replace(still, recoil=mem.Recoil(mean=0.1))}
    found = mem.Calculator(channels, threads=1, normalisation_error=0.05).weights(events)
    exact, nearly = (found.values * found.cross_sections).T
    assert nearly == pytest.approx(exact, rel=0.1, abs=0)


def test_each_lepton_keeps_its_own_error_in_any_order(calculator, events):
    few, order = events[:4], [2, 0, 3, 1]
    errors, before = few.columns["pt_error"][:, order].copy(), calculator.weights(few)
    errors[0, 0], errors[1] = np.nan, 3 * errors[1]
    after = calculator.weights(
        hk.Events(few.ids[:, order], few.momenta[:, order], columns={"pt_error": errors})
    )
    assert after.status.tolist() == [hk.Status.NOT_FINITE, 0, 0, 0]
    assert np.array_equal(after.values[2:], before.values[2:])
    assert np.ptp(np.log(after.values[1, 0])) < 0.5 * np.ptp(np.log(before.values[1, 0]))


def test_a_scan_outside_the_window_is_refused():
    with pytest.raises(hk.InputError, match="inside the window"):
        mem.Calculator(CHANNELS["signal"], {"mass": [140, 150]})
