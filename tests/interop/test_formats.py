"""Files in each code's layout, written here from known samples."""

import gzip
import json
from pathlib import Path

import getdist
import numpy as np
import pytest

import tinsley as ti

RNG = np.random.default_rng(0)
X = RNG.normal([1, 50], [0.1, 5], (1000, 2))
LOGS = -0.5 * (((X - [1, 50]) / [0.1, 5]) ** 2).sum(axis=1)
ONES = np.ones(1000)


def text(*columns, head="", foot=""):
    return head + "".join(" ".join(map(str, row)) + "\n" for row in np.column_stack(columns)) + foot


@pytest.fixture
def write(tmp_path):
    def writer(files):
        for name, content in files.items():
            data = content.encode()
            (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return tmp_path

    return writer


NAMES = {"r.paramnames": "\ufeffa\t!alpha # first\n\nb*\n"}
STATS = "log(Z)       =  -0.125E+02 +/-   0.2E+00\n"
COSMOSIS = "#p--a\tp--b\tprior\tlike\tpost\tweight\n#sampler=multinest\n"


LAYOUTS = [
    ({"r_1.txt": text(ONES, -LOGS, X), **NAMES}, 300, 0),
    (
        {"r.1.txt.gz": text(ONES, -LOGS, X), **NAMES, "r.properties.ini": "ignore_rows = 0.1"},
        100,
        0,
    ),
    ({"r.txt": text(ONES, -LOGS, X), **NAMES, "r.properties.ini": "burn_removed=T"}, 0, 0),
    ({"r.txt": text(ONES / 7, -LOGS, X), **NAMES}, 0, 0),
    ({"r.txt": text(ONES, -2 * LOGS, X), **NAMES, "r.stats": STATS}, 0, 0),
    ({"r_equal_weights.txt": text(ONES, -2 * LOGS, X), **NAMES}, 0, 0),
    ({"rpost_equal_weights.dat": text(X, LOGS), **NAMES}, 0, 0),
    (
        {
            "r.1.txt": text(
                *(ONES, 2 - LOGS, X, -2 * LOGS, 2 * ONES, -2 * LOGS, -2 * LOGS),
                head="# weight minuslogpost a b chi2__BAO minuslogprior chi2 chi2__bao.x\n",
            )
        },
        300,
        -2,
    ),
    (
        {
            "r.txt": text(X[:9] + 9, ONES[:9], *[LOGS[:9]] * 2, ONES[:9], head=COSMOSIS)
            + text(X, ONES, LOGS, LOGS + 1, ONES, foot="#nsample=1000\n")
        },
        0,
        1,
    ),
    (
        {
            "2020_9__1.txt": text(ONES, -LOGS, X * [100, 1]),
            "log.param": "import os; os.abort()\n"
            "data.parameters['b'] = [0, -1, None, 0, 1, 'derived']\n"
            "data.parameters['a'] = [99, -1.0, 300, 1, 0.01, 'cosmo']\n",
        },
        300,
        0,
    ),
]


@pytest.mark.parametrize(("files", "start", "prior"), LAYOUTS, ids=range(10))
def test_each_layout_gives_the_samples_and_their_log_posterior(write, files, start, prior):
    chain = ti.load(write(files))
    np.testing.assert_allclose([chain["a"], chain["b"]], X[start:].T)
    np.testing.assert_allclose(chain.log_posterior, LOGS[start:] + prior)
    assert chain.converged is None
    assert sum("urn-in" in note for note in chain.record.notes) == 1


def test_gaps_a_torn_line_and_dead_columns_are_said(write):
    whole = text(ONES, -LOGS, X, 3 * ONES, np.nan * ONES)
    folder = write(
        {"r_1.txt": whole, "r_3.txt": whole[:-5], "r_4.txt": "", "r.paramnames": "a\nb\nc\nd*"}
    )
    chain = ti.load(folder / "r", burn_in=0)
    assert (len(chain), chain.names, chain.fixed) == (1999, ["a", "b"], {"c": 3})
    for words in ("r_3.txt is cut short", "r_4.txt has no rows", "fixed: c", "left out: d"):
        assert words in " ".join(chain.record.notes)
    assert "2 more chain(s)" in str(ti.load(folder / "r_1.txt"))


def test_cobayas_yaml_is_never_run_and_its_temperature_is_undone(write):
    wide = np.random.default_rng(1).normal(0, 2, 20_000)
    info = """
sampler: {mcmc: {temperature: 4}}
likelihood: {x: {external: !!python/name:os.abort ''}}
params:
  a: {prior: [-9, 9], ref: [0, 1], latex: '\\alpha'}
  b: {derived: "lambda a: __import__('os').abort()", min: 0}
"""
    rows = text(wide**0, wide**2 / 8, wide, wide**2, head="# weight minuslogpost a b\n")
    chain = ti.load(write({"r.1.txt": rows, "r.updated.yaml": info}) / "r")
    assert chain.marginal("a").std == pytest.approx(1, abs=0.03)
    assert (chain.columns["a"].bounds, chain.columns["b"].low, chain.sampled) == ((-9, 9), 0, ["a"])


def test_chains_in_different_places_have_not_converged(write, tinsley):
    write({"r_1.txt": text(ONES, -LOGS, X), "r_2.txt": text(ONES, -LOGS, X + 1), **NAMES})
    result = tinsley("summary r --json")
    assert (result.exit_code, json.loads(result.stdout)["converged"]) == (3, False)


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"r_1.txt": text(ONES, -LOGS, X), "r_2.txt": text(ONES, -LOGS, X)}, {}, "no .paramnames"),
        ({"r.txt": text(ONES, -LOGS, X)}, {}, "no header"),
        ({"r.txt": text(ONES, -LOGS, X, X), **NAMES}, {}, "4 columns of parameters, but 2 names"),
        ({"r.txt": "1 2 3 4\n" * 9 + "1 2 x 4\n1 2 3 4\n", **NAMES}, {}, "not a table of numbers"),
        ({"r.txt": text(-ONES, -LOGS, X), **NAMES}, {}, "negative weights"),
        (
            {"r.txt": text(ONES, -LOGS, X), **NAMES, "r.stats": STATS},
            {"burn_in": 0.2},
            "no burn-in",
        ),
        ({"r.txt": text(ONES, -LOGS, X), **NAMES}, {"burn_in": 5000}, "leaves no rows"),
        ({"r.txt": "#p--a\tpost\n#sampler=maxlike\n1 2\n"}, {}, "gives no posterior"),
        ({}, {}, "does not exist"),
    ],
)
def test_what_cannot_be_read_is_named(write, files, options, message):
    with pytest.raises(ti.InputError, match=message):
        ti.load(write(files) / "r", **options)


def test_plain_samples(write):
    folder = write(
        {"s.csv": "Title\nid;a;Weight\n" + "".join(f"x;{a};{w}\n" for a, w in X).replace(".", ",")}
    )
    np.save(folder / "s.npy", X)
    expected = np.average(X[:, 0], weights=X[:, 1])
    for chain in (
        ti.load(folder / "s.csv"),
        ti.load(folder / "s.npy", names=["a", "weight"]),
        ti.load(X[:, 0], names=["a"], weights=X[:, 1]),
        ti.load({"a": X[:, 0], "log_weight": np.log(X[:, 1])}),
    ):
        assert (chain.names, chain.marginal("a").mean) == (["a"], pytest.approx(expected))
    np.testing.assert_array_equal(ti.load(X.reshape(100, 10, 2), burn_in=20)["p2"], X[200:, 1])


@pytest.mark.parametrize("method", ["auto", "metropolis"])
def test_getdist_reads_our_export_and_gets_our_numbers(tmp_path, method):
    model = ti.cosmological_model(
        "lcdm", ["desi_dr2_bao", "cmb_compressed"], {"mnu": ti.Uniform(0, 1)}
    )
    ours = ti.fit(model, method, seed=1, ess=4000).posterior
    ti.export(ours, tmp_path / "out")
    # Asked to remove a burn-in, it must not.
    read = getdist.loadMCSamples(
        str(tmp_path / "out"), settings={"ignore_rows": 0.3}, no_cache=True
    )
    back = ti.load(tmp_path / "out")
    for theirs in (read, ti.to_getdist(ours)):
        for name, found in ours.marginals.items():
            other = theirs.getMargeStats().parWithName(name)
            assert (found.mean, found.std) == pytest.approx((other.mean, other.err), rel=1e-9)
            assert found.intervals[95] == pytest.approx(
                (other.limits[1].lower, other.limits[1].upper), abs=0.05 * found.std
            )
    np.testing.assert_array_equal(back["H0"], ours["H0"])
    assert (back.log_evidence, back.columns["mnu"].bounds) == (ours.log_evidence, (0, 1))
    with pytest.raises(ti.InputError, match="exists"):
        ti.export(ours, tmp_path / "out")

    frame, data = ti.to_pandas(ours), ti.to_arviz(ours)
    assert np.average(frame["H0"], weights=frame["weight"]) == pytest.approx(
        ours.marginal("H0").mean
    )
    assert float(data.posterior["H0"].std()) == pytest.approx(ours.marginal("H0").std, rel=0.03)
    assert data.posterior.sizes["chain"] == ours.record.diagnostics.get("chains", 1)


def test_a_foreign_chain_can_be_stored_and_plotted_beside_a_run(write, tinsley):
    write({"r_1.txt": text(ONES, -LOGS, X * [0.3, 1]), "r.paramnames": "omegam\nb\n"})
    ti.save(ti.load("r"), "stored")
    assert str(ti.load("stored")) == str(ti.load("r"))
    tinsley("run --cosmology lcdm --data desi_dr2_bao -o ours --no-plot")
    table = tinsley("summary ours r -p Omega_m --format markdown").stdout
    assert table.splitlines()[2].count("±") == 2
    for command in (
        "plot ours r",
        "plot ours r",
        "plot ours --kind data -o d.png",
        "plot ours --band E(z)",
        "export ours",
    ):
        assert tinsley(command).exit_code == 0
    assert {"triangle.pdf", "triangle-2.pdf", "d.png", "band.pdf"} <= {
        p.name for p in Path().iterdir()
    }
    assert len(ti.load("ours/getdist")) == len(ti.load("ours"))
