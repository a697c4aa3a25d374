"""Cobaya's inputs, converted and bridged, against Cobaya itself."""

import json
import logging
from pathlib import Path

import camb
import numpy as np
import pytest
from cobaya.likelihood import Likelihood
from cobaya.model import get_model
from cobaya.theory import Theory

import tinsley as ti
from benchmarks.cobaya_peer import cobaya_input, lay_out_data
from tinsley.config.conversion import vocabulary

BAO = """\
theory: {camb: {extra_args: {num_massive_neutrinos: 1, nnu: 3.1, dark_energy_model: ppf}}}
likelihood:
  bao.desi_dr2:
  two: {class: gaussian, input_params: [ombh2, omk],
        mean: [0.022, 0], cov: [[3e-7, 1e-6], [1e-6, 1e-4]]}
  local: "lambda H0: stats.norm.logpdf(H0, loc=70, scale=3)"
prior:
  cut: "lambda w, wa: np.log(w + wa < -0.1)"
params: !defaults [base, more]
"""
BASE = """\
H0: [50, 90, 68, 1]
Omega_m: {prior: {dist: truncnorm, loc: 0.3, scale: 0.1, min: 0.2, max: 0.4}, drop: true}
omch2: "lambda Omega_m, H0: Omega_m * np.power(H0 / 100, 2) - 0.023"
ombh2: {prior: {min: 0.01, max: 0.02}}
w: {prior: {dist: norm, loc: -1, scale: 0.1}, latex: w}
wa: -0.3
omk: {prior: {dist: beta, a: 2, b: 3, min: -0.05, max: 0.05}}
omegam:
thetastar:
rdrag: {min: 0}
hrd: {derived: "lambda H0, rdrag: H0 * rdrag / 100"}
"""


def test_a_converted_model_has_cobayas_values(tinsley):
    more = "ombh2: {prior: {max: 0.03}}\nmnu: 0.1\n"
    assert (
        tinsley("convert in.yaml -o out.yaml", in_yaml=BAO, base_yaml=BASE, more_yml=more).exit_code
        == 0
    )
    lay_out_data(Path())
    theirs, target = (
        get_model("in.yaml", packages_path=".", debug=logging.ERROR),
        ti.read_input("out.yaml").model.target(),
    )
    found = target.evaluate(target.prior.sample(np.random.default_rng(0), 10))
    spelt = {"w0": "w", "Omega_k": "omk", "Omega_m_": "Omega_m"}
    for row, x in enumerate(found.x):
        point = {
            spelt.get(name, name): value for name, value in zip(target.prior.names, x, strict=True)
        }
        true = theirs.logposterior(point, as_dict=True)
        assert found.log_prior[row] == pytest.approx(sum(true["logpriors"].values()))
        constant = target.likelihoods[0].noise.log_normalisation
        assert found.log_likelihoods[row] - [constant, 0, 0] == pytest.approx(
            [*true["loglikes"].values()], rel=1e-3
        )
        for name in ("omegam", "thetastar", "hrd"):
            assert found.derived[row, target.derived.index(name)] == pytest.approx(
                true["derived"][name], rel=1e-4
            )


def test_what_cannot_be_carried_over_is_named_and_blocks_a_run(tinsley):
    text = """\
theory: {camb: {extra_args: {num_massive_neutrinos: 3}}}
likelihood:
  sn.union3: {use_abs_mag: true}
  mine: {external: "lambda H0: __import__('os').mkdir('ran')"}
  des_y1.shear:
  bao.desi_dr2:
params: {H0: [50, 90], wa: [-1, 1]}
post: {skip: 0.3}
"""
    result = tinsley("convert in.yaml", in_yaml=text)
    lines = [line for line in result.stderr.splitlines() if line.startswith("not converted")]
    assert result.exit_code == 2
    assert sorted(int(line.split("line ")[1][0]) for line in lines) == [1, 1, 3, 4, 5, 8]
    assert not Path("ran").exists()
    assert "delete 'unconverted'" in tinsley("run in-tinsley.yaml").stderr
    assert "tinsley convert" in tinsley("run in.yaml").stderr


def test_every_input_of_camb_is_carried_over_or_named(tinsley):
    names = {*camb.get_valid_numerical_params(dark_energy_model="ppf"), "sigma8", "omegabh2"}
    known = {*vocabulary.CAMB_INPUTS, *vocabulary.SPECTRA_SETTINGS, "As"}
    params = "".join(f"  {name}: 1\n" for name in names - known)
    text = f"theory: camb\nlikelihood: bao.desi_dr2\nparams:\n  H0: [50, 90]\n{params}"
    result = tinsley("convert in.yaml", in_yaml=text)
    assert result.exit_code == 2
    assert result.stderr.count("CAMB takes it as an input") == len(names - known) > 10


def test_defaults_that_include_themselves_are_refused(tinsley):
    assert (
        "goes past 50 files"
        in tinsley("convert in.yaml", in_yaml="likelihood: !defaults in").stderr
    )


LINE = """\
likelihood:
  first: "lambda a: -50 * (a - 1)**2"
  second: "lambda a, b: -50 * (a + b - 3)**2"
prior: {cut: "lambda b: 0 if b > 0 else -np.inf"}
params:
  a: {prior: {min: -4, max: 4}, latex: '\\alpha'}
  b: {prior: {dist: norm, loc: 0, scale: 5}}
  total: {derived: "lambda a, b: a + b"}
"""


def test_the_bridge_gives_an_evidence_and_never_runs_code_unasked(tinsley):
    content = json.loads(
        tinsley(
            "run --cobaya in.yaml -o run --seed 1 --json --no-plot --workers 2", in_yaml=LINE
        ).stdout
    )
    exact = np.log(2 * np.pi * 0.01 / 8 * 2 * np.exp(-2 / 25.02) / np.sqrt(2 * np.pi * 25.02))
    assert content["log_evidence"]["value"] == pytest.approx(exact, abs=0.04)
    assert content["parameters"]["total"]["std"] == pytest.approx(0.1, rel=0.03)
    assert content["best_fit"]["chi2_by_data"].keys() == {"first", "second"}
    assert "never runs code unasked" in tinsley("profile run a").stderr
    found = json.loads(tinsley("profile run a --input in.yaml --points 9 --json").stdout)
    assert found["intervals"]["1"] == pytest.approx([0.9, 1.1], abs=0.01)


def test_the_bridge_keeps_speed_blocks():
    class Slow(Theory):
        params, calls = {"a": None}, 0

        def get_can_provide_params(self):
            return ["t"]

        def calculate(self, state, want_derived=True, **point):
            Slow.calls += 1
            state["derived"] = {"t": point["a"]}

        def get_speed(self):
            return 100

    class Fast(Likelihood):
        params = {"b": None}  # noqa: RUF012

        def get_requirements(self):
            return ["t"]

        def logp(self, _derived=None, **point):
            return -0.5 * (self.provider.get_param("t") ** 2 + (point["b"] - 1) ** 2)

    info = {
        "theory": {"slow": Slow},
        "likelihood": {"fast": Fast},
        "params": {"a": [-9, 9], "b": [-9, 9]},
    }
    model = ti.cobaya_model(info)
    assert [block.columns for block in model.target().blocks] == [(0, 1), (1,)]
    result = ti.fit(model, "metropolis", seed=1, ess=1500)
    assert result.posterior.marginal("b").mean == pytest.approx(1, abs=0.1)
    assert Slow.calls < 0.7 * result.posterior.record.likelihood_calls


def test_a_fault_in_a_bridged_likelihood_is_not_zero_probability():
    model = ti.cobaya_model(
        {"likelihood": {"x": "lambda a: -1 / int(a < 3)"}, "params": {"a": [-4, 4, 0, 0.1]}}
    )
    with pytest.raises(ti.EvaluationError, match="ZeroDivisionError"):
        ti.fit(model, seed=1)


def test_their_bao_likelihood_on_our_background(tinsley):
    lay_out_data(Path())
    text = "cosmology: lcdm\ndata: [bbn, {cobaya: bao.desi_dr2, options: {packages_path: .}}]\n"
    Path("in.yaml").write_text(text)
    x = np.array([[0.3, 68, 0.022], [0.28, 70, 0.023]])
    theirs = ti.read_input("in.yaml").model.target().evaluate(x).log_likelihoods[:, 1]
    target = ti.cosmological_model("lcdm", ["desi_dr2_bao", "bbn"]).target()
    assert -2 * theirs == pytest.approx(target.likelihoods[0].chi2(target.values(x)))


def test_their_likelihood_of_spectra_on_our_camb():
    class Peak(Likelihood):
        params = {"gain": {"prior": {"dist": "norm", "loc": 1, "scale": 0.1}}}  # noqa: RUF012

        def get_requirements(self):
            return {"Cl": {"tt": 300, "pp": 100}}

        def logp(self, _derived=None, **point):
            plain = self.provider.get_Cl()
            assert plain["pp"][50] == pytest.approx(1.3e-7 * 2 * np.pi / (50 * 51) ** 2, rel=0.2)
            return -point["gain"] * plain["tt"][220] * 220 * 221 / (2 * np.pi)

    model = ti.cosmological_model(
        "lcdm", [ti.cobaya_likelihood(Peak)], derived={"peak": "Dl_TT(220)"}
    )
    target = model.target()
    found = target.evaluate(
        np.array([[model.theory.typical.get(n, 2.0) for n in target.prior.names]])
    )
    assert found.log_likelihood[0] == pytest.approx(-2 * found.derived[0, -1])


@pytest.mark.long
def test_camb_through_the_bridge_gives_the_main_job(tmp_path, main_fits):
    lay_out_data(tmp_path)
    result = ti.fit(
        ti.cobaya_model(cobaya_input() | {"packages_path": str(tmp_path)}),
        seed=1,
        ess=2000,
        workers=2,
    )
    ours = main_fits["w0wa"].posterior
    assert result.converged
    assert result.best_fit.chi2 == pytest.approx(ours.best_fit.chi2, abs=0.03)
    assert result.posterior.marginal("wa").mean == pytest.approx(ours.marginal("wa").mean, abs=0.1)
