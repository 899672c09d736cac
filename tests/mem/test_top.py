import json
from dataclasses import replace
from pathlib import Path

import mem_checks as checks
import numpy as np
import pytest
from scipy.stats import qmc

from higgskit import Electroweak, InputError, Status, load_pdf, mem
from higgskit.amplitudes.top_pair import Couplings, top_pair
from higgskit.mem.integrator import integrate
from higgskit.mem.recoil import moving

TABLES = json.loads((Path(__file__).parents[1] / "data/top_madgraph.json").read_text())["processes"]
JET, EXACT = mem.TypeI(mem.Gaussian(0.06)), mem.TypeI(mem.Delta())
TAGGED = mem.TopPair(tagging=mem.Tagging(1.0, 0.0), recoil=mem.Recoil(mean=0))


def squared(name, table, move=lambda momenta: momenta):
    inputs, points = table["parameters"], table["points"]
    momenta = np.resize([point["momenta"] for point in points], (32, 8, 4))[:, 2:, [1, 2, 3, 0]]
    electroweak = Electroweak(inputs["MZ"], inputs["WZ"], inputs["aEWM1"], inputs["Gf"])
    states, out = np.outer([name[0] == "g", name[0] == "u"], np.ones(32)), np.empty((2, 32))
    poles, couplings = (
        np.array([[160, 1], [inputs["MT"], inputs["WT"]]]),
        Couplings.of(electroweak, inputs["WW"], inputs["aS"]),
    )
    top_pair(np.ascontiguousarray(move(momenta.transpose(1, 2, 0))), states, poles, couplings, out)
    return out[1, : len(points)], [point["me2"] for point in points]


@pytest.mark.parametrize("name", TABLES)
def test_matrix_elements_match_madgraph(name):
    ours, theirs = squared(name, TABLES[name])
    assert ours == pytest.approx(theirs, rel=1e-11, abs=0)


@pytest.mark.parametrize("name", TABLES)
def test_matrix_elements_match_all_of_madgraphs_points(name, reference):
    ours, theirs = squared(name, json.loads((reference / f"madgraph/me_{name}.json").read_text()))
    assert ours == pytest.approx(theirs, rel=1e-11, abs=0)


def test_recoil_and_rapidity_leave_the_matrix_element_alone():
    def move(momenta):
        return moving(momenta, momenta[:, 3].sum(axis=0), 0.8, 60.0, -25.0)

    ours, theirs = squared("gg_ttbar_mb0", TABLES["gg_ttbar_mb0"], move)
    assert ours == pytest.approx(theirs, rel=1e-9, abs=0)


def unnormalised(process, events, grid, **accuracy):
    """The numerator of P(y|a), without waiting for σA."""
    integrand = process.integrand(process.observe(events).rows, process.own_grid(grid))
    seeds = [[index] for index in range(len(events))]
    return integrate([integrand], [1.0], seeds, **vars(mem.Accuracy(**accuracy)))[0][0]


@pytest.mark.parametrize(("beams", "sqrts", "recoil"), [("pp", 13000, 30), ("ppbar", 1960, 0)])
def test_weights_match_a_plain_integration(beams, sqrts, recoil):
    theory = mem.TopTheory(sqrts, beams, top_width=14.0, w_width=10.0)
    process = mem.TopPair(
        theory, mem.TopCuts(), JET, JET, EXACT, EXACT, TAGGED.tagging, mem.Recoil(recoil)
    )
    events = process.simulate(10, seed=3)
    event = events[events.lepton_id < 0][0]
    plain, error = checks.plain_top_integral(process, event, 171.0, 1.02, 2**13)
    assert error < 0.02 * plain
    ours = unnormalised(process, event, {"mass": 171, "jes": 1.02}, error=0.003).values.item()
    assert abs(ours - plain) < 3 * np.hypot(error, 0.003 * ours)


def test_one_set_of_points_agrees_with_separate_integrals():
    events, masses = TAGGED.simulate(2, seed=4), np.linspace(165, 181, 17)
    whole = unnormalised(
        TAGGED, events, {"mass": masses, "jes": np.linspace(0.92, 1.08, 9)}, error=0.02
    )
    for row, column, jes in (0, 8, 1.08), (8, 4, 1.0), (15, 1, 0.94):
        single = unnormalised(TAGGED, events, {"mass": masses[row], "jes": jes})
        difference = whole.values[:, row, column] - single.values.ravel()
        assert (
            np.abs(difference) < 3.5 * np.hypot(whole.errors[:, row, column], single.errors.ravel())
        ).all()


@pytest.mark.parametrize("masses", [3, 17])
def test_the_points_adapt_to_the_very_integrand_that_is_summed(masses):
    grid = TAGGED.own_grid({"mass": np.linspace(165, 181, masses), "jes": [0.95, 1.0, 1.05]})
    integrand = TAGGED.integrand(TAGGED.observe(TAGGED.simulate(1, seed=4)).rows, grid)
    rng, part = np.random.default_rng(1), np.flatnonzero(integrand.active)[:1]
    u, emphasis = rng.random((integrand.dimensions, 64)), rng.random(3 * masses)
    values = integrand.sums([0], part, u[:, None, :, None], np.ones((1, 64, 1))).reshape(64, -1)
    assert values.any()
    expected = np.square(values) @ emphasis
    assert integrand.squares(0, part[0], u, emphasis) == pytest.approx(expected, rel=1e-9, abs=0)


def test_fine_resolutions_in_angle_and_recoil_change_nothing():
    sharp = replace(TAGGED, light_jet=JET, b_jet=JET, recoil=mem.Recoil(30))
    blurred = mem.TypeI(mem.Gaussian(0.06), angular=(1e-4, 1e-3))
    smeared = replace(sharp, light_jet=blurred, b_jet=blurred, recoil=mem.Recoil(30, 0.01))
    events = sharp.simulate(3, seed=5)
    expected = unnormalised(sharp, events, {}).values
    assert unnormalised(smeared, events, {}).values == pytest.approx(expected, rel=0.04, abs=0)


@pytest.fixture(scope="module")
def calculator():
    return mem.Calculator(TAGGED, {"mass": [170, 173, 176], "jes": [0.98, 1.0, 1.02]}, 1, 0.01)


def test_the_probability_integrates_to_one(calculator):
    """One draw scatters by 7, with a long tail: this finds a lost factor, the next test a slope."""
    total, _ = checks.top_total_probability(calculator, 2400, seed=1)
    assert total == pytest.approx(1, abs=3 * 7 / np.sqrt(2400))


def test_pseudo_data_give_back_the_mass_and_the_scale(calculator):
    weights = calculator.weights(TAGGED.simulate(400, seed=6), mem.Accuracy(0.2, 1.0))
    result = mem.fit(weights)
    assert result.is_valid
    assert abs(result["mass"].pull(173)) < 3
    assert abs(result["jes"].pull(1)) < 3
    # The mean of P(y|a′)/P(y|a) over events at a is the integral of P(y|a′).
    ratio, error = checks.mean_and_error(weights.values / weights.values[:, :, 1:2, 1:2])
    assert (np.abs(ratio - 1) <= 3 * error).all()


def test_errors_cover_the_scatter(calculator):
    ratio, _ = checks.scatter_over_error(
        calculator, TAGGED.simulate(8, seed=7), mem.Accuracy(0.03), 8
    )
    assert ratio == pytest.approx(1, abs=0.2)


def test_bad_events_are_flagged_and_the_order_of_jets_does_not_matter(calculator):
    events, accuracy = TAGGED.simulate(6, seed=8), mem.Accuracy(0.1)
    before = calculator.weights(events, accuracy)
    soft = np.full((6, 1, 3), [21.0, 4.0, 0.0])
    jets, codes = np.hstack([events.jets[:, ::-1], soft]), events.lepton_id.copy()
    jets[0, 1, 1], jets[1, 0, 0], jets[2, 3, 0], codes[3] = np.nan, 5, 1e6, 0
    tagged = np.hstack([events.tagged[:, ::-1], np.ones((6, 1))])
    after = calculator.weights(
        mem.TopEvents(codes, events.lepton, jets, tagged, events.missing), accuracy
    )
    failed = Status.FAILED_SELECTION
    assert after.status.tolist() == [
        Status.NOT_FINITE,
        failed,
        Status.ZERO_PROBABILITY,
        failed,
        0,
        0,
    ]
    assert np.array_equal(after.values[4:], before.values[4:])


@pytest.mark.parametrize(("sqrts", "beams"), [(13000, "pp"), (1960, "ppbar")])
def test_the_cross_section_is_that_of_stable_tops_times_their_branching(sqrts, beams):
    """σ̂ of gg and qq̄ → tt̄ at leading order, against resonances that are made narrow."""
    pdf, rng = load_pdf("CTEQ6L1"), np.random.default_rng(1)
    u, lowest = qmc.Sobol(2, seed=rng).random(4096).T, np.log((346 / sqrts) ** 2)
    x1, x2 = np.exp(lowest * (1 - u[0]) * [u[1], 1 - u[1]])
    s = x1 * x2 * sqrts**2
    rho = 4 * 173**2 / s
    beta, unit = np.sqrt(1 - rho), np.pi * 0.118**2 / s
    gluons = (
        unit / 3 * ((1 + rho + rho**2 / 16) * 2 * np.arctanh(beta) - beta * (28 + 31 * rho) / 16)
    )
    quarks, sign = unit * 4 / 27 * beta * (2 + rho), -1 if beams == "pp" else 1
    states = [(21, 21, gluons), *((q, sign * q, quarks) for q in (1, 2, 3, 4, -1, -2, -3, -4))]
    total = sum(pdf.xf(a, x1, 173) * pdf.xf(b, x2, 173) * partonic for a, b, partonic in states)
    stable = checks.FEMTOBARNS * np.mean(total * lowest**2 * (1 - u[0]))

    # Widths ten times too small make each of the four branching fractions ten times too large.
    theory = mem.TopTheory(sqrts, beams, top_width=0.14954, w_width=0.20476)
    narrow = theory.sample(173.0, mem.Recoil(), qmc.Sobol(18, seed=rng).random(2**16).T)[1]
    decays = 1e4 * (1 / 9) * (1 / 3)
    assert narrow.mean() == pytest.approx(stable * decays, rel=0.01)


@pytest.mark.parametrize("name", ["top.lhco", "top.csv", "top.parquet", "top.root"])
def test_files_give_back_the_events(name, tmp_path):
    events = TAGGED.simulate(20, seed=9)
    mem.write_top_events(tmp_path / name, events)
    found = mem.read_top_events(tmp_path / name)
    for field in ("lepton_id", "lepton", "jets", "tagged", "missing"):
        assert getattr(found, field) == pytest.approx(getattr(events, field), abs=1e-4)


def test_a_tag_that_is_missing_is_not_taken_for_none():
    events = TAGGED.simulate(2, seed=9)
    events.tagged[0, events.tagged[0].argmin()] = np.nan
    assert TAGGED.observe(events).status.tolist() == [Status.NOT_FINITE, 0]


LHCO = """#  typ eta phi pt jmas ntrk btag had/em dum1 dum2
0 17 3587
1 0  0.1 0.2 30 0    0 0 0 0 0
2 2 -1.0 2.0 45 0.11 -1.0 4 0 0 0
3 4  0.5 1.0 80 9    7 2 1 0 0
4 6  0   -1  33 0    0 0 0 0 0
0 18 0
1 1  0 0 25 0 1 0 0 0 0
2 1  1 1 25 0 -1 0 0 0 0
3 6  0 0 10 0 0 0 0 0 0
"""


def test_lhco_is_read_as_detector_simulations_write_it(tmp_path):
    (tmp_path / "events.txt").write_text(LHCO)
    events = mem.read_top_events(tmp_path / "events.txt")
    assert events.lepton_id.tolist() == [13, 0]
    assert (events.jets[0].tolist(), events.missing[0].tolist()) == ([[80, 0.5, 1]], [33, -1])
    assert events.tagged[0].tolist() == [2]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LHCO.replace("80", "8O"), "line 5: '8O' is not a number"),
        (LHCO.replace("3 4 ", "3 5 "), "line 5: the type"),
        (LHCO[:-14], "line 10: an LHCO object needs"),
        (LHCO.rpartition("3 6")[0], "truncated"),
        (LHCO.replace("80", "80000"), "MeV"),
        (LHCO.replace("1.0 80", "57 80"), "degrees"),
    ],
)
def test_a_damaged_lhco_file_is_refused(text, message, tmp_path):
    (tmp_path / "events.lhco").write_text(text)
    with pytest.raises(InputError, match=message):
        mem.read_top_events(tmp_path / "events.lhco")
