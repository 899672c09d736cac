"""The matrix element method with transfer functions (arXiv:1101.2259).

    P_i(y|a) = Ω(y) / (σ_i(a) A_i(a)) ∫ W_i(y|x,a) ε_i(x,a) |M_i(x,a)|² T_i(x,a) dx

To measure: `TopPair`, `FourLeptons` or a `Process` of your own, then `weights`, then `fit`.
To describe a detector: `TypeI` of a shape, or `learn` from a simulated sample.
To check a measurement: `ensemble` and `Calibration`.
"""

from higgskit.mem.calibration import Calibration, ensemble
from higgskit.mem.efficiency import Efficiency
from higgskit.mem.fitting import Estimate, Fit, fit
from higgskit.mem.learning import learn
from higgskit.mem.leptons.process import FourLeptons
from higgskit.mem.likelihood import Likelihood, Prior
from higgskit.mem.matching import Pairs, match, read_pairs
from higgskit.mem.measurement import Measurement
from higgskit.mem.process import Process
from higgskit.mem.recoil import Recoil
from higgskit.mem.shapes import CrystalBall, Delta, DoubleGaussian, Gaussian
from higgskit.mem.store import load_transfer, save_transfer
from higgskit.mem.tabulated import Tabulated
from higgskit.mem.top.events import Tagging, TopCuts, TopEvents
from higgskit.mem.top.files import read_top_events, write_top_events
from higgskit.mem.top.process import TopPair
from higgskit.mem.top.theory import TopTheory
from higgskit.mem.transfer import TypeI, TypeII, TypeIII
from higgskit.mem.weighing import Accuracy, Calculator, Weights, weights

__all__ = [
    "Accuracy",
    "Calculator",
    "Calibration",
    "CrystalBall",
    "Delta",
    "DoubleGaussian",
    "Efficiency",
    "Estimate",
    "Fit",
    "FourLeptons",
    "Gaussian",
    "Likelihood",
    "Measurement",
    "Pairs",
    "Prior",
    "Process",
    "Recoil",
    "Tabulated",
    "Tagging",
    "TopCuts",
    "TopEvents",
    "TopPair",
    "TopTheory",
    "TypeI",
    "TypeII",
    "TypeIII",
    "Weights",
    "ensemble",
    "fit",
    "learn",
    "load_transfer",
    "match",
    "read_pairs",
    "read_top_events",
    "save_transfer",
    "weights",
    "write_top_events",
]
