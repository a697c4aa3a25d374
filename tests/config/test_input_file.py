import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tinsley as ti

HEAD = "cosmology: lcdm\ndata: [desi_dr2_bao, cmb_compressed]\n"
CLEAN = HEAD + "parameters:\n  mnu: 1e-9\n  Omega_k: {uniform: [-1e-1, 0.1]}\nseed: 7\n"
CODE = "def like(a):\n    return -a * a\n"
MINE = "data:\n  - {python: 'like.py:like'}\n"
BOMB = "a: &a [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    "variant",
    [
        CLEAN.replace("1e-9", '"1e-9"').replace("-1e-1", "'-1e-1'"),
        CLEAN.replace("1e-9", "0.000000001"),
        CLEAN.replace("1e-9", "10**-9").replace("0.1]", "1/10]"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(" ", "\xa0"),
        CLEAN.replace("\n", "  \n\n"),
        "# A title\n---\n" + CLEAN.rstrip(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("cosmology: lcdm", "Cosmology: LCDM")
        .replace("desi_dr2", "DESI_DR2")
        .replace("uniform", "Uniform"),
        CLEAN.replace("[desi_dr2_bao, cmb_compressed]", "desi_dr2_bao, cmb_compressed"),
        CLEAN.replace(
            "[desi_dr2_bao, cmb_compressed]", "\n- {name: desi_dr2_bao}\n- cmb_compressed"
        ),
        CLEAN.replace("[-1e-1, 0.1]", "{high: 0.1, low: -0.1}"),
        CLEAN + "require:\nderived:\nsampler: auto\n",
    ],
)
def test_the_same_input_typed_another_way_is_the_same(tinsley, variant):
    expected = tinsley("check in.yaml", in_yaml=CLEAN).stdout
    assert "1e-09" in expected
    assert tinsley("check in.yaml", in_yaml=variant).stdout == expected


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (HEAD + "paramters:\n  mnu: 1\n", 3, "Did you mean 'parameters'"),
        (HEAD + "ess: 1000\n", 3, "belongs under sampler"),
        (HEAD + "mnu: 0.1\n", 3, "belongs under parameters"),
        (HEAD + "sampler:\n  seed: 1\n", 4, "belongs at the top level"),
        (HEAD + "parameters:\n  mnu: 1\n  seed: 1\n", 5, "belongs at the top level"),
        (HEAD + "sampler:\n  ess: 500\n  method: autoo\n", 5, "Did you mean 'auto'"),
        (HEAD + "sampler: {ess: 1.5}\n", 3, "whole number"),
        (HEAD + "seed: one\n", 3, "must be a number"),
        (HEAD + "data: [bbn]\n", 3, "duplicate key 'data'; it is first given on line 2"),
        (HEAD + "parameters:\n  mnu: 1\n  mnu: 2\n", 5, "duplicate key 'mnu'"),
        (HEAD + "parameters:\n  mnu: 1\n  Omega_K: 0.1\n", 5, "Did you mean 'Omega_k'"),
        (
            HEAD + "parameters:\n  mnu: 1\n  x: {uniform: [0, 1]}\n",
            5,
            "nothing uses the parameter 'x'",
        ),
        (HEAD + "parameters:\n  mnu:\n", 4, "has no prior"),
        (HEAD + "parameters:\n  mnu: [0, 1]\n", 4, "has no prior"),
        (HEAD + "parameters:\n  mnu: 0,06\n", 4, "decimal point"),
        (HEAD + "parameters:\n  mnu: {uniform: [0,1, 0,5]}\n", 4, "decimals with a point"),
        (HEAD + "parameters:\n  mnu: {uniform: [1, 0]}\n", 4, "lower limit must be less"),
        (HEAD + "parameters:\n  mnu: {uniform: [0, .inf]}\n", 4, "improper"),
        (HEAD + "parameters:\n  mnu: {unifrom: [0, 1]}\n", 4, "Did you mean 'uniform'"),
        (HEAD + "parameters:\n  mnu: {uniform: [0, 1], normal: [0, 1]}\n", 4, "exactly one"),
        (HEAD + "parameters:\n  mnu: {scipy: {name: gama, a: 1}}\n", 4, "Did you mean 'gamma'"),
        (HEAD + "parameters:\n  mnu: {scipy: {name: gamma}}\n", 4, "gamma takes a"),
        (HEAD + "parameters:\n  mnu: 1\n  ombh2: Omega_b * 2\n", 5, "needs 'Omega_b'"),
        (HEAD + "parameters:\n  ombh2: omch2 / 5\n", 4, "cycle"),
        (HEAD + "parameters:\n  my name: 1\n", 4, "cannot be a name"),
        (
            HEAD + "parameters:\n  w0, wa: {multivariate_normal: [[0, 0], [[1, 2], [2, 1]]]}\n",
            4,
            "not positive",
        ),
        (HEAD + "require:\n  - H0 > 1\n  - H0 + 1\n", 5, "must be a condition"),
        (HEAD + "require:\n  - H0 > 1\n  - agee > 1\n", 5, "Did you mean 'age'"),
        (HEAD + "derived:\n  x: H0\n  y: __import__('os')\n", 5, "only numbers"),
        (HEAD + "derived:\n  x: H0\n  age: H0\n", 5, "computed by the background"),
        (HEAD + "prior_factors:\n  - {normal: [0, 1]}\n", 4, "a quantity and a prior"),
        (HEAD + "seed: !!python/object/apply:os.getpid []\n", 3, "tag"),
        (HEAD + "parameters:\n\tmnu: 1\n", 4, "tab"),
        (HEAD + "parameters: {mnu: 1\nseed: 1\n", 4, "not valid YAML"),
        ("cosmology: lcmd\ndata: bbn\n", 1, "Did you mean 'lcdm'"),
        ("cosmology: lcdm\ndata:\n  - bbn\n  - desi_dr3_bao\n", 4, "Did you mean 'desi_dr2_bao'"),
        ("cosmology: lcdm\ndata:\n  - bbn\n  - bbn\n", 4, "listed twice"),
        ("cosmology: lcdm\ndata:\n  - desi_dr1_bao\n  - desi_dr2_bao\n", 4, "overlap"),
        (
            "cosmology: lcdm\ndata:\n  - {name: desi_dr2_bao, tracers: [LRG]}\n",
            3,
            "Did you mean 'LRG",
        ),
        ("cosmology: lcdm\ndata:\n  - {name: bbn, tracers: [BGS]}\n", 3, "no option 'tracers'"),
        ("cosmology: lcdm\n", 1, "there are no data"),
        ("data: [desi_dr2_bao]\n", 1, "needs a cosmology"),
        ("- lcdm\n", 1, "'name: value'"),
        (MINE, 2, "needs 'a', which has no prior"),
        (MINE.replace(":like", ":lyke"), 2, "Did you mean 'like'"),
        (MINE.replace("like.py", "gone.py"), 2, "cannot read"),
        (MINE + "  - {name: again, python: 'like.py:like'}\n", 3, "overlap"),
    ],
)
def test_bad_input_names_the_file_the_line_and_the_cause(tinsley, text, line, words):
    result = tinsley("run in.yaml", in_yaml=text, like_py=CODE)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.startswith(f"error: in.yaml, line {line}: ")
    assert words in result.stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        (b"cosmology: \xff\xfe", "not plain text"),
        ("#" * 600_000, "larger than the limit"),
        ("a: " + "[" * 50_000, "nested deeper"),
        (BOMB, "more than the limit"),
        ("a: &a [*a]", "more than the limit"),
    ],
    ids=["empty", "binary", "large", "deep", "aliases", "recursive"],
)
def test_files_past_a_limit_are_refused(tinsley, text, words):
    result = tinsley("check in.yaml", in_yaml=text)
    assert result.exit_code == 2
    assert words in result.stderr


def test_every_form_of_prior(tinsley):
    text = """
    data: [{python: "like.py:like", batched: true}]
    parameters:
      a: {log_uniform: [1e-3, 1]}
      b: {truncated_normal: [0, 1, 0, .inf]}
      c, d: {multivariate_normal: {mean: [0, 1], covariance: [[1, 0.5], [0.5, 2]]}}
      e: {scipy: {name: gamma, a: 2, scale: 3}}
      f: {uniform: [0, 2*pi]}
    prior_factors: [{quantity: a + b, normal: [1, 2]}, {log_density: -c**2}]
    """
    result = tinsley("check in.yaml", in_yaml=text, like_py="def like(a, b, c, d, e, f): return -a")
    for words in (
        "log_uniform [0.001, 1]",
        "truncated_normal [0, 1, 0, inf]",
        "multivariate_normal [[0.0, 1.0], [[1.0, 0.5], [0.5, 2.0]]]",
        "scipy.stats.gamma(a=2.0, scale=3.0)",
        "uniform [0, 6.28318",
        "a + b ~ normal [1, 2]",
        "exp(-c**2)",
    ):
        assert words in result.stdout


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.integers(0, len(CLEAN)), st.sampled_from(["", *"\n :-,[]{}&*!?|'\"#%e0"])),
        max_size=3,
    )
)
def test_a_mangled_file_gives_a_model_or_a_clear_error(tmp_path, edits):
    text = CLEAN
    for place, character in edits:
        text = text[:place] + character + text[place + 1 :]
    (tmp_path / "in.yaml").write_text(text)
    with contextlib.suppress(ti.InputError):
        assert ti.read_input(tmp_path / "in.yaml").model.likelihoods
