import json
import subprocess

import awkward as ak
import numpy as np
import pytest

from higgskit import InputError, vbf
from higgskit.vbf.detector import builtin
from higgskit.vbf.detector.objects import Objects
from higgskit.vbf.detector.truth import truth_of
from higgskit.vbf.selection import Cuts, decisions
from higgskit.vbf.simulation import early_filter, lhe_parts, simulate
from higgskit.vbf.simulation.settings import Settings
from higgskit.vbf.simulation.shards import Shards
from higgskit.vbf.simulation.shower import Shower

FAST = ("PartonLevel:MPI = off",)
PARTONS = (*FAST, "HadronLevel:all = off", "TimeShower:QEDshowerByQ = off")


def write_lhe(path, weights, scale=100.0, header="", tags=""):
    """uu → uuH, the same hard event each time but for the odd ones, whose Higgs is at rest."""
    events = []
    for number, weight in enumerate(weights):
        quarks = np.array(
            [[200.0, 50, 700], [-200.0, -50, -700] if number % 2 else [150.0, -50, -600]]
        )
        final = [*quarks, -quarks.sum(axis=0) * [1, 1, 0]]
        energies = [np.sqrt(p @ p + m**2) for p, m in zip(final, (0, 0, 125), strict=True)]
        plus, minus = ((sum(energies) + sign * quarks[:, 2].sum()) / 2 for sign in (1, -1))
        rows = [
            f"2 -1 0 0 501 0 0 0 {plus} {plus} 0 0 9",
            f"2 -1 0 0 502 0 0 0 {-minus} {minus} 0 0 9",
        ]
        for head, p, e, m in zip(
            ("2 1 1 2 501 0", "2 1 1 2 502 0", "25 1 1 2 0 0"),
            final,
            energies,
            (0, 0, 125),
            strict=True,
        ):
            rows.append(f"{head} {p[0]} {p[1]} {p[2]} {e} {m} 0 9")
        events.append(
            "\n".join(["<event>", f"5 1 {weight} {scale} 0.0078 0.118", *rows, tags, "</event>"])
        )
    init = "<init>\n2212 2212 6500 6500 0 0 0 0 -4 1\n0.5 0.01 1 1\n</init>"
    parts = ['<LesHouchesEvents version="3.0">', f"<header>\n{header}\n</header>", init, *events]
    path.write_text("\n".join([*parts, "</LesHouchesEvents>\n"]))
    return path


def test_an_lhe_file_keeps_its_weights_numbers_and_cross_section(tmp_path):
    weights = np.random.default_rng(1).choice([-1.0, 2.0, 3.0], 80)
    path = write_lhe(tmp_path / "a.lhe", weights)
    # With a particle that Pythia does not know, and a number that it cannot read.
    path.write_text(path.read_text().replace("\n25 ", "\n9000006 ").replace("0.0078", "0.78D-02"))
    sample = vbf.simulate("vbf", file=path, pythia=FAST, resume=tmp_path / "a = b")
    numbers = ak.to_numpy(sample.events.number)
    assert len(sample) > 25
    assert not (numbers % 2).any()
    np.testing.assert_allclose(sample.weights, 500 * weights[numbers] / weights.sum())


def hardest_extra_jet(path, **settings):
    """The median pT of the hardest parton well away from both quarks."""
    chosen = Settings("vbf", pythia=PARTONS, early_filter=False, **settings)
    record = Shower(chosen, np.random.default_rng(1), str(path)).batch(300).record
    event = np.repeat(np.arange(len(record.counts)), record.counts)
    partons = Objects.of(event, record.momentum).take(record.stable & (record.ids != 25))
    central = partons.take(np.abs(partons.eta) < 1)
    hardest = np.zeros(len(record.counts))
    np.maximum.at(hardest, central.event, central.pt)
    return hardest


def test_the_powheg_veto_keeps_emissions_below_the_scale(tmp_path):
    soft, hard = (write_lhe(tmp_path / f"{s}.lhe", [1] * 300, s) for s in (10, 1000))
    vetoed, free = (hardest_extra_jet(path, matching="powheg") for path in (soft, hard))
    assert np.mean(vetoed > 15) < 0.01
    assert np.mean(vetoed > 5) > 0.03
    assert np.mean(free > 15) > 0.15


def test_the_dipole_recoil_empties_the_gap(tmp_path):
    path = write_lhe(tmp_path / "a.lhe", [1] * 300, 200)
    shares = [np.mean(hardest_extra_jet(path, recoil=r) > 10) for r in ("dipole", "global")]
    assert shares[0] < 0.7 * shares[1]


@pytest.mark.parametrize(
    ("header", "matching"),
    [
        ("", "none"),
        ("<!-- file generated with POWHEG-BOX-V2 -->", "powheg"),
        (" 1 = ickkw ! 0 no matching\n 30.0 = xqcut", "mlm"),
        (" 0 = ickkw\n PYTHIA8 = parton_shower", "mcatnlo"),
    ],
)
def test_the_header_tells_the_matching(header, matching, tmp_path):
    path = write_lhe(tmp_path / "a.lhe", [1], header=header)
    assert lhe_parts.read_header(path).matching == matching


def test_mlm_matching_vetoes_radiation_but_spares_the_tagging_quarks(tmp_path):
    """As in MadGraph's files, only the events of the highest multiplicity may radiate freely."""
    exempt = '<scales pt_clust_3="13000.0" pt_clust_4="13000.0" pt_clust_5="13000.0"></scales>'
    path = write_lhe(tmp_path / "a.lhe", [1] * 80, 200, "1 = ickkw\n 10 = xqcut", exempt)
    header = lhe_parts.read_header(path)
    assert next(lhe_parts.parts(path, header)).most_jets == 0
    path.write_text(path.read_text().replace('pt_clust_4="13000.0"', 'pt_clust_4="150"', 1))
    matched = vbf.simulate("vbf", file=path, recoil="global", pythia=FAST)
    assert "JetMatching:nJetMax = 1" in matched.origins[0]["pythia"]
    assert 0 < matched.cut_flow["simulated"][0] < 0.7 * 80
    assert len(matched)


def test_events_that_pythia_rejects_are_not_lost_in_silence(tmp_path):
    path = write_lhe(tmp_path / "a.lhe", [1] * 10)
    path.write_text(path.read_text().replace("2 1 1 2 501 0", "2 1 1 2 777 0", 4))
    with pytest.raises(InputError, match="fails on 4 of the events 1 to 10, first on 1"):
        vbf.simulate("vbf", file=path, pythia=FAST, resume=tmp_path / "shards")
    assert not list((tmp_path / "shards").iterdir())


def test_central_leptons_are_thinned_and_weighted():
    commands = (*PARTONS, "24:onMode = off", "24:onIfAny = 13", "PhaseSpace:pTHatMin = 250")
    batch = Shower(Settings("w", pythia=commands), np.random.default_rng(1)).batch(150)
    thinned = batch.weight % 3 == 0  # all other weights are powers of two
    # Nine muons in ten are central, which only the weights can bring back.
    assert np.average(thinned, weights=batch.weight) == pytest.approx(0.9, abs=0.1)
    assert thinned.mean() < 0.85


def cross_sections(filtered):
    """Of all Z events and of those whose boson is hard, their errors, and the mean weight."""
    settings = Settings("z", pythia=PARTONS, early_filter=filtered)
    batch = (shower := Shower(settings, np.random.default_rng(1))).batch(600)
    record, weights = batch.record, batch.weight / shower.luminosity
    particles = Objects.of(np.repeat(np.arange(len(weights)), record.counts), record.momentum)
    bosons = [particles.event[(record.ids == 23) & (particles.pt > pt)] for pt in (0, 150)]
    kinds = np.array([np.isin(np.arange(len(weights)), events) for events in bosons])
    return kinds @ weights, np.sqrt(kinds @ weights**2), batch.weight.mean()


def test_jet_cuts_that_nothing_comes_near_are_refused(monkeypatch):
    monkeypatch.setattr(early_filter, "_PATIENCE", 500)
    shower = Shower(Settings("z", pythia=PARTONS, cuts=Cuts(mjj=2e4)), np.random.default_rng(1))
    with pytest.raises(InputError, match="comes near the cuts"):
        shower.batch(100)


def test_the_early_filter_changes_no_cross_section():
    (found, errors, thinning), (plain, own, _) = cross_sections(True), cross_sections(False)
    assert thinning > 10
    assert (np.hypot(errors, own) < 0.2 * plain).all()
    assert (np.abs(found - plain) < 3 * np.hypot(errors, own)).all()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"process": "top", "n": 5}, "give a file"),
        ({"n": 0}, "from 1 to"),
        ({"n": 1, "cuts": {"met": 2e5}, "pythia": FAST}, "comes near the cuts"),
        ({"n": 5, "recoil": "local"}, "recoil"),
        ({"n": 5, "cuts": {"mte": 1}}, "no such setting"),
        ({"n": 5, "pileup": 1e6}, "pileup"),
        ({"n": 5, "matching": "mlm"}, "matching cannot be set"),
        ({"n": 5, "pythia": ["Nonsense:x = 1"]}, "does not know the setting"),
        ({"file": vbf.__file__}, "not an LHE, HepMC or Delphes file"),
    ],
)
def test_mistakes_are_named(keywords, message):
    with pytest.raises(InputError, match=message):
        vbf.simulate(**{"process": "vbf"} | keywords)


def test_a_truncated_lhe_file_is_refused(tmp_path):
    path = write_lhe(tmp_path / "a.lhe", [1] * 3)
    path.write_text(path.read_text()[:-100])
    with pytest.raises(InputError, match=r"a\.lhe, line \d+: .*truncated"):
        vbf.simulate("vbf", file=path)


def test_shards_resume_and_do_not_depend_on_the_threads(tmp_path, monkeypatch):
    monkeypatch.setattr(simulate, "SHARD_SIZE", 5)
    started, launch = [], subprocess.run

    def counted(*arguments, **keywords):
        if len(started) == 1 and not counted.interrupted:
            counted.interrupted = True
            raise KeyboardInterrupt
        started.append(json.loads(keywords["input"])["job"]["shard"])
        return launch(*arguments, **keywords)

    whole, counted.interrupted = vbf.simulate("vbf", 8, pythia=FAST, threads=2), False
    monkeypatch.setattr(subprocess, "run", counted)
    with pytest.raises(KeyboardInterrupt):
        vbf.simulate("vbf", 8, pythia=FAST, threads=1, resume=tmp_path)
    resumed = vbf.simulate("vbf", 8, pythia=FAST, threads=1, resume=tmp_path)
    assert started == [0, 1]
    assert resumed.events.tolist() == whole.events.tolist()
    assert len(set(whole.events.met.tolist())) == 8
    vbf.simulate("vbf", 8, pythia=FAST, resume=tmp_path)
    assert started == [0, 1]


def test_the_early_filter_leaves_selected_events_their_weight():
    settings = Settings("vbf", pythia=FAST, early_filter=False)
    shower = Shower(settings, rng := np.random.default_rng(1))
    batch = shower.batch(1200)
    events = builtin.reconstruct(truth_of(batch.record, ""), rng)
    selected = np.all(list(decisions(events, settings.cuts).values()), axis=0)
    assert selected.sum() > 12
    assert np.mean(1 / batch.prescale) < 0.15
    assert batch.prescale[selected].mean() < 1.5
    # All of leading-order VBF is 3.7 pb.
    assert 1200 / shower.luminosity == pytest.approx(3750, rel=0.1)


def test_the_early_filter_allows_for_the_decay_of_a_w():
    """A heavy W makes both common: a tau as a tagging jet, and more MET than the W has pT."""
    heavy = (*FAST, "24:mMin = 500", "24:onMode = off", "24:onIfAny = 15")
    settings = Settings("w", pythia=heavy, early_filter=False)
    batch = Shower(settings, rng := np.random.default_rng(1)).batch(600)
    events = builtin.reconstruct(truth_of(batch.record, ""), rng)
    selected = np.all(list(decisions(events, settings.cuts).values()), axis=0)
    assert selected.sum() > 5
    assert np.count_nonzero(batch.prescale[selected] > 4) <= 1


def test_hadronic_taus_are_found_in_their_share():
    commands = (*FAST, "24:onMode = off", "24:onIfAny = 15")
    shower = Shower(Settings("w", pythia=commands, early_filter=False), np.random.default_rng(1))
    record = shower.batch(400).record
    taus = np.flatnonzero((np.abs(record.ids) == 15) & (np.abs(record.ids[record.mother]) == 24))
    central = np.abs(Objects.of(taus, record.momentum[:, taus]).eta) < 2.5
    found = len(truth_of(record, "").taus.pt)
    assert found / central.sum() == pytest.approx(0.648, abs=0.09)  # the PDG's branching ratio


def test_samples_of_one_energy_share_their_pileup(tmp_path):
    def pool(**settings):
        return Shards(tmp_path, Settings(**settings), "source").pileup_pool()

    assert pool(process="vbf") == pool(process="z", seed=2) != pool(process="z", sqrts=8000.0)


def test_pileup_fills_the_towers_alone():
    piled = vbf.simulate("vbf", 5, pythia=FAST, pileup=30)
    clean = piled.without_pileup()
    assert ak.all(ak.num(piled.events.towers) > 3 * ak.num(clean.events.towers))
    assert piled.events.jets.tolist() == clean.events.jets.tolist()
