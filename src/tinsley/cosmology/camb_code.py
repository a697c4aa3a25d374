"""One call of CAMB."""

import math
import threading
from collections.abc import Mapping
from typing import Any

import camb
import numpy as np

from tinsley.cosmology.boltzmann import FAR_Z, W_GRID, Order, Solution
from tinsley.cosmology.spectra import KINDS

_PRIMORDIAL = {"As", "ns", "nrun", "nrunrun", "pivot_scalar"}
_last: dict[str, tuple[Any, Solution]] = {}
"""The latest transfer functions and their solution, by all that they depend on."""
_turn = threading.Lock()  # CAMB keeps state of its own between calls


def solve(point: Mapping[str, Any], settings: Mapping[str, Any], order: Order) -> Solution:
    """Fresh or reused, the transfer functions give the same result to the last bit."""
    given = _cosmology(point)
    if clash := given.keys() & settings.keys():
        raise ValueError(f"the model sets CAMB's {clash.pop()}; change it under parameters")
    # PPF is the form of dark energy that may cross w = −1.
    given = {
        "dark_energy_model": "ppf",
        "WantTransfer": True,
        **_outputs(order),
        **settings,
        **given,
    }
    parameters = camb.set_params(**given)
    if nonlinear := any(power.nonlinear for power in order.powers):
        parameters.NonLinear = camb.model.NonLinear_both
    key = repr([nonlinear, *(entry for entry in given.items() if entry[0] not in _PRIMORDIAL)])
    with _turn:
        if key not in _last or not _intact(*_last[key], order):
            _last.clear()
            results = camb.get_transfer_functions(parameters, only_time_sources=True)
        else:
            results = _last[key][0]
        results.power_spectra_from_transfer(parameters.InitPower)
        _last[key] = results, _read(results, order)
        return _last[key][1]


def _intact(results: Any, solution: Solution, order: Order) -> bool:
    """Anyone else's call of CAMB replaces the Bessel functions that the kept sources rest on."""
    try:
        results.power_spectra_from_transfer()
    except camb.CAMBError:
        return False
    return np.array_equal(_read(results, order).spectra, solution.spectra)


def _cosmology(point: Mapping[str, Any]) -> dict[str, Any]:
    given = {name: float(point[name]) for name in ("H0", "ombh2", "omch2", "mnu", "YHe", "ns")}
    given |= {"omk": point["Omega_k"], "nnu": point["Neff"], "tau": point.get("tau", 0.06)}
    given["As"] = 1e-10 * math.exp(point["logA"])
    if "w_table" not in point:
        return given | {"w": point["w0"], "wa": point["wa"]}
    table = {"wde_a_array": W_GRID.tolist(), "wde_w_array": point["w_table"].tolist()}
    return {**given, **table, "use_tabulated_w": True}


def _outputs(order: Order) -> dict[str, Any]:
    wanted: dict[str, Any] = {"WantCls": False}
    if order.lmax:
        # Planck's own accuracy; deeper spectra get CAMB's stricter default.
        wanted = {"lmax": order.lmax, "lens_potential_accuracy": 1 if order.lmax < 3000 else None}
    if order.powers:
        wanted["redshifts"] = sorted({0.0, *(power.z for power in order.powers)}, reverse=True)
        wanted["kmax"] = max(5.0, *(1.2 * max(power.points) for power in order.powers))
    return wanted


def _read(results: Any, order: Order) -> Solution:
    spectra = np.zeros((len(KINDS), 1))
    if order.lmax:
        cmb = results.get_total_cls(order.lmax, CMB_unit="muK")
        spectra = np.vstack([cmb.T, results.get_lens_potential_cls(order.lmax)[:, 0]])
    powers = [
        results.get_matter_power_interpolator(power.nonlinear, hubble_units=False, k_hunit=False).P(
            power.z, np.array(power.points), grid=False
        )
        for power in order.powers
    ]
    return Solution(
        spectra,
        powers,
        results.get_sigma8_0(),
        results.Params.get_zrei() if order.lmax == 0 else results.Params.Reion.redshift,
        results.get_derived_params()["thetastar"] / 100,
        results.comoving_radial_distance(FAR_Z),
    )
