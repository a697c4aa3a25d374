"""What Cobaya's and CAMB's names are called here."""

from typing import Any

CAMB_INPUTS = {
    **{name: name for name in ("H0", "ombh2", "omch2", "mnu", "YHe", "wa", "tau", "ns")},
    **{"omk": "Omega_k", "nnu": "Neff", "w": "w0"},
    **{"cosmomc_theta": "theta_MC", "thetastar": "theta_star"},
}
CAMB_OUTPUTS = {
    **CAMB_INPUTS,
    **{name: name for name in ("age", "sigma8", "omnuh2")},
    **{"omegam": "Omega_m", "rdrag": "r_drag", "zdrag": "z_drag", "zstar": "z_star"},
    **{"rstar": "r_star", "zre": "z_reio", "zrei": "z_reio", "Y_p": "YHe"},
    "thetastar": "100 * theta_star",  # CAMB takes θ*, but gives 100 θ*
}
OTHER_CAMB_INPUTS = (
    *("TCMB", "meffsterile", "omnuh2", "omnuh2_active", "wde_a_array", "wde_w_array", "ntrun"),
    *("zrei", "deltazrei", "max_zrei", "HMCode_A_baryon", "HMCode_eta_baryon"),
    *("HMCode_wiggle_max_fnu", "num_massive_neutrinos", "standard_neutrino_neff", "sigma8"),
    *("omegabh2", "omegach2", "omegak", "yhe", "zre"),
)
"""Cobaya passes these to CAMB too, and we have nothing in their place."""
OF_PERTURBATIONS = ("sigma8", "zre", "zrei", "tau", "ns")
CAMB_DEFAULTS = {"ombh2": 0.022, "omch2": 0.12}
SPECTRA_DEFAULTS = {"ns": 0.96, "logA": "log(20)"}

SPECTRA_SETTINGS = (
    *("Alens", "nrun", "nrunrun", "r", "nt", "pivot_scalar", "cs2", "halofit_version", "nonlinear"),
    *(
        "lens_potential_accuracy",
        "lens_output_margin",
        "AccuracyBoost",
        "lSampleBoost",
        "lAccuracyBoost",
    ),
    *("kmax", "k_per_logint", "HMCode_logT_AGN"),
)
"""They do not bear on the background, so they are passed on to CAMB."""

LIKELIHOODS: dict[str, Any] = {
    "bao.desi_dr2": "desi_dr2_bao",
    "bao.desi_dr2.desi_bao_all": "desi_dr2_bao",
    "bao.desi_2024_bao_all": "desi_dr1_bao",
    "sn.pantheonplus": "pantheon_plus",
    "sn.pantheonplusshoes": "pantheon_plus_shoes",
    "sn.union3": "union3",
    "sn.desdovekie": "des_dovekie",
    "planck_2018_lensing.native": "planck_lensing",
    "planck_2018_lensing.clik": "planck_lensing",
    **{f"planck_2018_highl_plik.TTTEEE_lite{end}": "planck_plik_lite" for end in ("", "_native")},
    **{
        f"planck_2018_highl_plik.TT_lite{end}": {"name": "planck_plik_lite", "where": "TT == 1"}
        for end in ("", "_native")
    },
}
LOW_MULTIPOLES = {
    f"planck_2018_lowl.{kind}{end}": kind for kind in ("TT", "EE") for end in ("", "_clik")
}
HARMLESS_OPTIONS = (
    "speed",
    "stop_at_error",
    "path",
    "version",
    "type",
    "aliases",
    "input_params",
    "output_params",
)
