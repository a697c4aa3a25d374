"""Whole fits against independent results."""

import camb
import numpy as np
import pytest

import tinsley as ti
from tests.published import ROWS, refit
from tinsley.stats.weights import mean_and_std

DATA = ["desi_dr2_bao", "cmb_compressed"]
# Importance sampling with CAMB 2.0.5 at every point, under the default priors.
WITH_CAMB = {
    "lcdm": ({"Omega_m": (0.3006, 0.0038), "H0": (68.355, 0.297)}, 15.159),
    "w0wa": (
        {
            "Omega_m": (0.3521, 0.0217),
            "H0": (63.71, 1.91),
            "w0": (-0.432, 0.214),
            "wa": (-1.704, 0.623),
        },
        7.136,
    ),
}
LOG_BAYES_FACTOR = -0.36
SEEDS = range(1, 11)


@pytest.fixture(scope="module")
def runs():
    return {
        name: [ti.fit(ti.cosmological_model(name, DATA), seed=s) for s in SEEDS]
        for name in WITH_CAMB
    }


@pytest.mark.parametrize("name", WITH_CAMB)
def test_every_seed_matches_camb(runs, name):
    expected, chi2 = WITH_CAMB[name]
    for run in runs[name]:
        summary = run.summary().to_dict()
        assert summary["converged"]
        assert summary["effective_samples"] >= 10_000
        assert summary["best_fit"]["chi2"] == pytest.approx(chi2, abs=0.03)
        for parameter, (mean, std) in expected.items():
            assert summary["parameters"][parameter]["mean"] == pytest.approx(mean, abs=0.05 * std)
            assert summary["parameters"][parameter]["std"] == pytest.approx(std, rel=0.04)


def test_every_seed_gives_the_bayes_factor(runs):
    for base, new in zip(runs["lcdm"], runs["w0wa"], strict=True):
        assert ti.compare(base, new).log_bayes_factor.value == pytest.approx(
            LOG_BAYES_FACTOR, abs=0.04
        )


@pytest.mark.parametrize("name", WITH_CAMB)
def test_the_evidence_scatters_as_its_error_says(runs, name):
    values, errors = np.transpose(
        [(r.log_evidence.value, r.log_evidence.error) for r in runs[name]]
    )
    # The 99.8% range of the ratio, for ten seeds.
    assert 0.35 < values.std(ddof=1) / errors.mean() < 1.77


# Shifts that are past the 0.1σ that we aim for; docs/published.md discusses them.
KNOWN_GAPS = {("lcdm: desi_dr1_bao + bbn", "H0"): 0.20, ("lcdm: sdss_dr16_bao", "h_r_drag"): 0.11}


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_published_constraints(row, request):
    if row.needs_files:
        request.getfixturevalue("releases")
    found, delta_chi2 = refit(row)
    for name, (_, shift, ratio) in found.items():
        gap = KNOWN_GAPS.get((str(row), name))
        assert shift == (pytest.approx(gap, abs=0.02) if gap else pytest.approx(0, abs=0.1))
        assert ratio == pytest.approx(1, abs=0.07)
    assert delta_chi2 == (row.delta_chi2 and pytest.approx(row.delta_chi2, abs=0.06))


def test_with_union3_it_matches_camb(releases):
    expected = {
        "lcdm": ({"Omega_m": (0.3018, 0.0038), "H0": (68.260, 0.294)}, 43.593),
        "w0wa": (
            {
                "Omega_m": (0.3270, 0.0088),
                "H0": (65.94, 0.84),
                "w0": (-0.679, 0.090),
                "wa": (-1.029, 0.311),
            },
            29.799,
        ),
    }
    fits = [ti.fit(ti.cosmological_model(name, [*DATA, "union3"]), seed=1) for name in expected]
    for result, (means, chi2) in zip(fits, expected.values(), strict=True):
        assert result.best_fit.chi2 == pytest.approx(chi2, abs=0.03)
        for name, (mean, std) in means.items():
            assert result.summary().parameters[name].mean == pytest.approx(mean, abs=0.06 * std)
            assert result.summary().parameters[name].std == pytest.approx(std, rel=0.04)
    assert ti.compare(*fits).log_bayes_factor.value == pytest.approx(1.43, abs=0.04)


def test_the_official_chains_of_des(releases):
    """Their priors, their three posteriors, and their ratio of evidences."""
    priors = {
        "Omega_m": ti.Uniform(0.1, 0.5),
        "H0": ti.Uniform(55, 91),
        "Omega_b": ti.Uniform(0.03, 0.07),
        "ombh2": "Omega_b * (H0 / 100)**2",
        "Neff": 3.046,
        "YHe": 0.245341,
    }
    runs = {
        "dovekie_bao": (1, ["des_dovekie", "desi_dr2_bao"]),
        "bao": (-1, ["desi_dr2_bao"]),
        "dovekie": (-1, ["des_dovekie"]),
    }
    ratio = 0
    for stem, (sign, data) in runs.items():
        model = ti.cosmological_model("lcdm", data, priors, derived={"ruler": "r_drag"})
        result = ti.fit(model, seed=1)
        ratio += sign * result.log_evidence.value
        *chain, logs = np.loadtxt(releases / f"chains/cosmosis/{stem}_lcdm_nautilus.txt").T[:4]
        for name, column, unit in zip(priors, chain, (1, 100, 1), strict=False):
            mean, std = mean_and_std(unit * column, np.exp(logs - logs.max()))
            assert result.summary().parameters[name].mean == pytest.approx(mean, abs=0.1 * std)
            assert result.summary().parameters[name].std == pytest.approx(std, rel=0.07)
    print(f"ln R = {ratio:.3f}")
    assert ratio == pytest.approx(0.385, abs=0.08)


def test_dr1_with_bbn_follows_camb():
    """We get H0 = 68.70 and arXiv:2404.03002 has 68.53 ± 0.80, which is 0.2σ lower.

    The gap is not in our theory or sampling: CAMB's predictions give the same likelihood, and
    quadrature the same mean.
    """
    model = ti.cosmological_model("lcdm", ["desi_dr1_bao", "bbn"])
    ours = ti.fit(model, seed=1).summary().parameters["H0"]
    target, bao = model.target(), model.likelihoods[0]
    axes = np.linspace(0.22, 0.38, 30), np.linspace(64, 73.5, 30), np.linspace(0.0195, 0.025, 30)
    grid = np.reshape(np.meshgrid(*axes), (3, -1)).T
    weights = np.exp(target.evaluate(grid).log_posterior)
    assert ours.mean == pytest.approx(np.average(grid[:, 1], weights=weights), abs=0.03)
    for row in np.random.default_rng(0).choice(len(grid), 10, p=weights / weights.sum()):
        values = target.values(grid[[row]])
        inputs = {name: values[name][0] for name in ("H0", "ombh2", "omch2")}
        result = camb.get_background(camb.set_params(**inputs))
        theirs = {}
        for need in bao.needs:
            z = np.array(need.points)
            across, along = result.comoving_radial_distance(z), 1 / result.h_of_z(z)
            distance = {"DM": across, "DH": along, "DV": np.cbrt(z * across**2 * along)}[
                need.name[:2]
            ]
            theirs[need] = distance[None] / result.get_derived_params()["rdrag"]
        assert bao.chi2(theirs) == pytest.approx(bao.chi2(values), abs=0.01)


def test_published_significance(main_fits):
    comparison = ti.compare(main_fits["lcdm"], main_fits["w0wa"])
    assert comparison.delta_chi2 == pytest.approx(-8.0, abs=0.05)
    assert comparison.sigma == pytest.approx(2.4, abs=0.05)


@pytest.mark.parametrize(
    ("supernovae", "published"), [([], -1.47), (["pantheon_plus"], -2.77), (["union3"], 0.25)]
)
def test_published_bayes_factors(supernovae, published, request):
    if supernovae:
        request.getfixturevalue("releases")
    data = ["desi_dr2_bao", *supernovae]
    base, new = (ti.fit(ti.cosmological_model(name, data), seed=1) for name in WITH_CAMB)
    # arXiv:2511.10631, each ± 0.12. If it did not renormalise the cut, we should be 0.25 above.
    ours = ti.compare(base, new).log_bayes_factor.value
    print(f"ln B = {ours:.2f}")
    assert published - 0.24 < ours < published + 0.25 + 0.24
