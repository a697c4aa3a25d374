"""Whole fits against independent results."""

import camb
import numpy as np
import pytest

import tinsley as ti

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


@pytest.mark.parametrize(
    ("cosmology", "data", "published"),
    [
        # DESI DR2, arXiv:2503.14738
        ("lcdm", ["desi_dr2_bao"], {"Omega_m": (0.2975, 0.0086), "h_r_drag": (101.54, 0.73)}),
        ("lcdm", ["desi_dr2_bao", "bbn"], {"H0": (68.51, 0.58)}),
        ("wcdm", ["desi_dr2_bao"], {"w0": (-0.916, 0.078)}),
        ("w0wa", DATA, {"Omega_m": (0.353, 0.022), "w0": (-0.43, 0.22), "wa": (-1.72, 0.64)}),
        # DESI DR1, arXiv:2404.03002
        ("lcdm", ["desi_dr1_bao"], {"Omega_m": (0.295, 0.015), "h_r_drag": (101.8, 1.3)}),
    ],
)
def test_published_constraints(cosmology, data, published):
    result = ti.fit(ti.cosmological_model(cosmology, data), seed=1)
    assert result.converged
    for name, (mean, std) in published.items():
        ours = result.summary().parameters[name]
        assert ours.mean == pytest.approx(mean, abs=0.1 * std)
        assert ours.std == pytest.approx(std, rel=0.07)


def test_dr1_with_bbn_follows_camb_and_lies_near_the_published_value():
    """We get H0 = 68.70 and arXiv:2404.03002 has 68.53 ± 0.80, which is 0.2σ lower.

    The gap is not in our theory or sampling: CAMB's predictions give the same likelihood, and
    quadrature the same mean.
    """
    model = ti.cosmological_model("lcdm", ["desi_dr1_bao", "bbn"])
    ours = ti.fit(model, seed=1).summary().parameters["H0"]
    assert ours.mean == pytest.approx(68.53, abs=0.25 * 0.80)
    assert ours.std == pytest.approx(0.80, rel=0.07)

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


def test_published_bayes_factor_of_bao_alone():
    base, new = (
        ti.fit(ti.cosmological_model(name, ["desi_dr2_bao"]), seed=1) for name in WITH_CAMB
    )
    # arXiv:2511.10631 has −1.47 ± 0.12. If it did not renormalise the cut, we should be 0.25 above.
    assert -1.47 - 0.24 < ti.compare(base, new).log_bayes_factor.value < -1.47 + 0.25 + 0.24
