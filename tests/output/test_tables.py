import csv
import io
from dataclasses import replace

import numpy as np
import pytest

import tinsley as ti
from tinsley.output.labels import safe_label
from tinsley.posterior.posterior import Column

RNG = np.random.default_rng(0)


@pytest.fixture(scope="module")
def samples():
    draws = {
        "a": RNG.normal(2.1e-9, 3e-11, 50_000),
        "b": RNG.gamma(3, size=50_000),
        "c": np.abs(RNG.normal(size=50_000)),
    }
    posterior = ti.load(draws)
    return replace(
        posterior, columns={**posterior.columns, "c": Column(True, r"\Sigma m", "eV", 0.0)}
    )


def test_each_kind_of_constraint_has_its_form_and_digits(samples):
    rows = [row.split(maxsplit=1)[1].strip() for row in ti.table(samples).splitlines()[1:]]
    assert rows[0] == "2.100e-09 ± 3.0e-11"
    assert rows[1].split()[1][0] + rows[1].split()[2][0] == "+-"
    latex = ti.table(samples, format="LaTeX", level=95)
    assert r"$\Sigma m$ {[}eV{]} & $< 1.9" in latex
    assert r"\times 10^{-9} \pm" in latex


def test_users_text_stays_text(samples):
    title = "=1+1 | <b>\\input{x} 5% $"
    runs = {title: samples}
    assert r"\textbackslash{}input\{x\} 5\% \$" in ti.table(runs, format="latex")
    assert r"=1+1 \| \<b\>\\input{x} 5% \$" in ti.table(runs, format="markdown")
    [row] = csv.DictReader(io.StringIO(ti.table(runs, ["c"], format="csv")))
    assert (row["run"], row["kind"], row["low"]) == (f"'{title}", "upper_limit", "0.0")
    page = ti.load({"<script>": samples["a"]})._repr_html_()
    assert "&lt;script&gt;" in page and "<script>" not in page


@pytest.mark.parametrize(
    "label", [r"\input{/etc/passwd}", "a}{b", "a$b", "a%", "^^5cinput", "x\\", r"a\\b"]
)
def test_a_label_that_is_not_plain_mathematics_is_not_used(label):
    assert safe_label(Column(True, label)) is None


def test_labels_come_from_the_model(main_fits):
    model = ti.Model(
        {"a": ti.Uniform(0, 1)}, [ti.LogLikelihood("l", "a")], labels={"a": r"$\alpha$"}
    )
    assert r"$\alpha$ &" in ti.table(ti.fit(model, seed=1, ess=200), format="latex")
    assert "<table>" in main_fits["lcdm"]._repr_html_()
