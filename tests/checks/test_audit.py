"""Every statistic on a linear Gaussian problem, and faults that are planted to be found."""

import math

import numpy as np
import pytest
from scipy import stats

import tinsley as ti

X = {"left": np.linspace(-2, 0.5, 12), "right": np.linspace(0, 3, 9)}
SIGMA, WIDTH = 0.5, 40.0


def line(seed=0, shift=0.0, priors=None):
    rng = np.random.default_rng(seed)
    data = [
        ti.Dataset(
            name,
            1 + 2 * x + SIGMA * rng.standard_normal(len(x)) + shift * (name == "right"),
            "a + b * x",
            ti.Gaussian(sigma=SIGMA),
            columns={"x": x},
        )
        for name, x in X.items()
    ]
    return ti.Model(priors or dict.fromkeys("ab", ti.Uniform(-WIDTH / 2, WIDTH / 2)), data)


class Exact:
    def __init__(self, parts):
        x = np.concatenate([part.columns["x"] for part in parts])
        self.design = np.column_stack([np.ones_like(x), x]) / SIGMA
        self.y = np.concatenate([part.observed for part in parts]) / SIGMA
        self.covariance = np.linalg.inv(self.design.T @ self.design)
        self.mean, self.std = (
            self.covariance @ self.design.T @ self.y,
            np.diag(self.covariance) ** 0.5,
        )
        self.residuals = self.y - self.design @ self.mean
        self.chi2 = self.residuals @ self.residuals
        self.occam = 0.5 * np.linalg.slogdet(2 * np.pi * self.covariance)[1] - 2 * math.log(WIDTH)


@pytest.fixture(scope="module")
def audited():
    return ti.audit(ti.fit(line(shift=0.5), seed=1))


@pytest.fixture(scope="module")
def exact(audited):
    left, right = audited.result.model.likelihoods
    return {"left": Exact([left]), "right": Exact([right]), "both": Exact([left, right])}


def alarms(found):
    return {(f.kind, *f.about) for f in found.findings if f.alarm}


def audit_of(model):
    return ti.audit(ti.fit(model, seed=1))


def test_goodness_of_fit(audited, exact):
    both, overall = exact["both"], audited.overall
    assert (overall.chi2, overall.dof) == pytest.approx((both.chi2, 19), abs=1e-3)
    assert overall.p_value == pytest.approx(stats.chi2.sf(both.chi2, 19), rel=1e-3)
    predictive = stats.chi2(2).expect(lambda extra: stats.chi2.sf(both.chi2 + extra, 21))
    assert overall.predictive_p_value == pytest.approx(predictive, abs=0.01)
    leverage = np.einsum("ni,ij,nj->n", both.design, both.covariance, both.design)
    left = audited.goodness["left"]
    assert left.dof == pytest.approx(12 - leverage[:12].sum(), abs=1e-3)
    assert left.pulls == pytest.approx((both.residuals / np.sqrt(1 - leverage))[:12], abs=0.01)


def test_who_constrains_what(audited, exact):
    both, variants = exact["both"], {(v.kind, v.data): v for v in audited.variants}
    for kind, name, kept in (("alone", "left", "left"), ("without", "left", "right")):
        for k, change in enumerate(variants[kind, name].parameters.values()):
            ours = exact[kept]
            assert change.mean == pytest.approx(ours.mean[k], abs=0.04 * ours.std[k])
            assert change.width_ratio == pytest.approx(ours.std[k] / both.std[k], rel=0.04)
            assert change.shift == pytest.approx((ours.mean - both.mean)[k] / both.std[k], abs=0.1)
    assert variants["alone", "left"].information == pytest.approx(
        -1 - exact["left"].occam, abs=0.05
    )
    before, gap = exact["right"].covariance, both.mean - exact["right"].mean
    ratio = np.linalg.solve(before, both.covariance)
    divergence = (
        np.trace(ratio) - 2 - np.linalg.slogdet(ratio)[1] + gap @ np.linalg.solve(before, gap)
    )
    assert variants["without", "left"].information == pytest.approx(divergence / 2, abs=0.05)


def test_the_influence_of_a_block(audited, exact):
    left, right = audited.result.model.likelihoods
    rest = Exact([left, right.select("x < 3")])
    [block] = [v for v in audited.variants if v.data == "right, x = 3"]
    shifts = (rest.mean - exact["both"].mean) / exact["both"].std
    assert [c.shift for c in block.parameters.values()] == pytest.approx(shifts, abs=0.05)


def test_tension(audited, exact):
    one, two, both = exact.values()
    delta, [found] = both.chi2 - one.chi2 - two.chi2, audited.tensions
    sigma = stats.norm.isf(stats.chi2.sf(delta, 2) / 2)
    assert found.delta_chi2 == pytest.approx(delta, abs=1e-3)
    assert found.shared == pytest.approx(2, abs=0.25)
    assert found.log_suspiciousness == pytest.approx(1 - delta / 2, abs=0.06)
    ratio = -delta / 2 + both.occam - one.occam - two.occam
    assert found.log_evidence_ratio == pytest.approx(ratio, abs=0.04)
    assert [found.sigma, found.sigma_best_fit, found.sigma_shift] == pytest.approx(
        [sigma] * 3, abs=0.12
    )


def test_the_response_to_a_gaussian_prior():
    data = ti.Dataset("one", 3.0, "a", ti.Gaussian(sigma=1))
    effect = audit_of(ti.Model({"a": ti.Normal(0, 2)}, [data])).priors["a"]
    for change, width in ((effect.wider, 4), (effect.narrower, 1)):
        variance = 1 / (1 + width**-2)
        assert (change.mean, change.std) == pytest.approx((3 * variance, variance**0.5), abs=0.04)


def test_profiles(audited, exact):
    both = exact["both"]
    ends = both.mean[1] + both.std[1] * np.array([-1, 1])
    assert ti.profile(audited.result, "b").interval() == pytest.approx(ends, abs=1e-3)
    assert abs(audited.volumes["b"].shift) < 0.04
    assert audited.volumes["b"].width_ratio == pytest.approx(1, abs=0.03)
    plane = ti.profile(audited.result, "a", "b", points=7)
    gaps = np.stack(np.meshgrid(*plane.axes, indexing="ij"), axis=-1) - both.mean
    expected = np.einsum("xyi,ij,xyj->xy", gaps, np.linalg.inv(both.covariance), gaps)
    assert plane.delta_chi2 == pytest.approx(expected, abs=0.01)


def test_sound_data_raise_no_alarm():
    assert not alarms(audit_of(line()))


def test_a_moved_bao_point_is_named():
    truth = {"Omega_m": 0.3, "H0": 68, "ombh2": 0.0223}
    clean = ti.cosmological_model("lcdm", ["desi_dr2_bao", "cmb_compressed"])
    bao, cmb = ti.mock(clean, truth, seed=3).likelihoods
    moved = bao.observed + 4 * np.sqrt(np.diag(bao.noise.covariance)) * (np.arange(13) == 7)
    found = audit_of(ti.cosmological_model("lcdm", [bao.with_observed(moved), cmb]))
    label = f"{bao.labels[7]} at z = {bao.columns['z'][7]:g}"
    assert ("outlier", "desi_dr2_bao", label) in alarms(found)


def test_a_shifted_data_set_is_named():
    assert ("tension", "left", "right") in alarms(audit_of(line(shift=2)))


def test_an_unconstrained_parameter_is_named():
    wide = ti.Uniform(-20, 20)
    found = audit_of(
        line(priors={"a": "c + 1e-3 * d", "b": wide, "c": wide, "d": ti.Uniform(0, 1)})
    )
    assert found.to_dict()["prior_dominated"] == ["d"]
    assert alarms(found) == {("prior dominated", "d")}


def test_a_prior_that_cuts_the_posterior_is_named():
    found = audit_of(line(priors={"a": ti.Uniform(-20, 20), "b": ti.Uniform(-20, 1.95)}))
    assert found.to_dict()["prior_cut"] == ["b"]


def test_a_volume_effect_is_named():
    # The smaller the amplitude, the more room the other two have.
    data = [
        ti.Dataset("amplitude", 0.5, "f", ti.Gaussian(sigma=0.25)),
        ti.Dataset(
            "shape",
            [0, 0],
            "f * (u * k + v * (1 - k))",
            ti.Gaussian(sigma=0.1),
            columns={"k": [0, 1]},
        ),
    ]
    priors = {"f": ti.Uniform(0, 2), "u": ti.Uniform(-3, 3), "v": ti.Uniform(-3, 3)}
    assert ("volume", "f") in alarms(audit_of(ti.Model(priors, data)))


def test_samples_alone_get_what_they_allow(audited):
    found = ti.audit(audited.posterior)
    assert found.priors.keys() == {"a", "b"}
    assert "samples alone" in found.left_out[0]
    assert any("too far from the samples" in text for text in found.left_out)
    assert not found.volumes


@pytest.mark.long
def test_false_alarms_come_at_the_stated_rate():
    model = ti.cosmological_model("lcdm", ["desi_dr2_bao", "cmb_compressed"])
    truth, chances, raised = {"Omega_m": 0.3, "H0": 68, "ombh2": 0.0223}, [], []
    for seed in range(100):
        found = ti.audit(ti.fit(ti.mock(model, truth, seed=seed), seed=seed), progress=False)
        outlier = found.goodness["desi_dr2_bao"].outlier
        chances.append([found.overall.p_value, found.tensions[0].p_value, outlier.p_value])
        raised += [finding.kind for finding in found.findings if finding.alarm]
    uniform = [stats.kstest(column, "uniform").pvalue for column in np.transpose(chances)]
    print(f"\nAlarms on 100 clean mocks: {sorted(raised)}; uniformity of p-values: {uniform}")
    assert min(uniform) > 0.003
    # Three tests of fit, two of outliers and one of tension, each at 1%.
    assert len(raised) <= stats.poisson.isf(0.01, 6)
    assert set(raised) <= {"fit", "outlier", "tension"}
