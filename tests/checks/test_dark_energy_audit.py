"""DR2 + compressed CMB + Union3, against importance sampling with CAMB at every point.

That had the CMB's mean rounded, so it is good to about 0.1 in ln B and σ, and 0.3 in χ².
"""

import pytest

import tinsley as ti

DATA = ["desi_dr2_bao", "cmb_compressed", "union3"]


@pytest.fixture(scope="module")
def fits(releases):
    return [ti.fit(ti.cosmological_model(name, DATA), seed=1) for name in ("lcdm", "w0wa")]


@pytest.fixture(scope="module")
def found(fits):
    return ti.audit(fits[1], fits[0], progress=False)


def test_the_comparison(found):
    comparison = found.contest.comparison
    assert comparison.log_bayes_factor.value == pytest.approx(1.43, abs=0.04)
    assert comparison.delta_chi2 == pytest.approx(-13.8, abs=0.3)
    assert comparison.sigma == pytest.approx(3.3, abs=0.1)
    assert list(comparison.delta_chi2_by_data.values()) == pytest.approx(
        [-4.2, -2.8, -6.8], abs=0.3
    )
    assert comparison.savage_dickey is None


def test_which_data_drive_it(found):
    sigmas = {driver.without: driver.sigma for driver in found.contest.drivers}
    assert [sigmas[name] for name in DATA] == pytest.approx([1.7, 2.7, 2.4], abs=0.1)
    assert sigmas.pop("desi_dr2_bao, z = 0.706") == pytest.approx(2.75, abs=0.1)
    others = [sigma for name, sigma in sigmas.items() if name.startswith("desi_dr2_bao, z")]
    assert others == pytest.approx([3.25] * 6, abs=0.25)


@pytest.mark.parametrize(
    ("w0", "wa", "expected"),
    [((-1.5, -0.3), (-2.5, 0.5), 2.8), ((-2, 0), (-3, 1), 2.1), ((-5, 3), (-5.5, 4.5), 0.15)],
)
def test_other_priors(fits, w0, wa, expected):
    other = ti.reweight(fits[1], priors={"w0": ti.Uniform(*w0), "wa": ti.Uniform(*wa)})
    assert ti.compare(fits[0], other).log_bayes_factor.value == pytest.approx(expected, abs=0.1)


def test_fit_and_profile(found):
    assert (found.overall.chi2, found.overall.dof) == pytest.approx((29.8, 32), abs=0.3)
    assert found.overall.p_value == pytest.approx(0.58, abs=0.02)
    profile = found.volumes["wa"].profile
    assert (profile.best["wa"], *profile.interval()) == pytest.approx(
        (-0.99, -1.31, -0.69), abs=0.02
    )
    assert not any(finding.alarm for finding in found.findings)


def test_tension_in_lcdm(fits):
    found = ti.audit(fits[0], progress=False)
    assert [t.sigma_best_fit for t in found.tensions] == pytest.approx([1.7, 2.2, 1.5], abs=0.1)
    assert (found.overall.chi2, found.overall.dof) == pytest.approx((43.6, 34), abs=0.3)
    assert found.overall.p_value == pytest.approx(0.12, abs=0.01)


@pytest.mark.parametrize(("name", "sigma"), [("pantheon_plus", 1.65), ("des_dovekie", 1.96)])
def test_published_suspiciousness(releases, name, sigma):
    """arXiv:2511.10631 and arXiv:2603.05472."""
    found = ti.audit(ti.fit(ti.cosmological_model("lcdm", ["desi_dr2_bao", name]), seed=1))
    assert found.tensions[0].sigma == pytest.approx(sigma, abs=0.1)
