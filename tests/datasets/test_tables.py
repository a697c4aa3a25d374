import gzip

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table
from hypothesis import given
from hypothesis import strategies as st

import tinsley as ti
from tinsley.datasets.matrices import read_matrix

CLEAN = "name,x,y,err\nA,1,2.5,0.5\nB,2,-4.25,0.5\nC,3.5,1e3,2\n"
X, Y, ERR = [1, 2, 3.5], [2.5, -4.25, 1000], [0.5, 0.5, 2]
SIGMA = {"gaussian": {"sigma": "err"}}


@pytest.fixture
def read(tmp_path):
    def reader(content, file="t.csv", **options):
        if content is not None:
            (tmp_path / file).write_bytes(content.encode() if isinstance(content, str) else content)
        options = {"observed": "y", "predict": "a + b * x", "noise": SIGMA} | options
        return ti.table_dataset("t", tmp_path / file, **options)

    return reader


def assert_clean(data):
    np.testing.assert_allclose([data.columns["x"], data.observed, data.noise.errors], [X, Y, ERR])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " \t\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", " ").replace(".", ","),
        CLEAN.replace("2.5", '"2,5"')
        .replace("-4.25", '"-4,25"')
        .replace(".5", ",5")
        .replace("0,5", '"0,5"')
        .replace("3,5", '"3,5"'),
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("A", "é").encode("cp1252"),
        CLEAN.upper(),
        "# fit a + b * x to y with err\n#" + CLEAN,
        "# "
        + CLEAN.replace(",", " ").replace("\nA", "\n# - m y s\nA").replace("2\n", "2 # late\n"),
        "y versus x\n2024\n,,,\n\n" + CLEAN.replace("\nB", "\n\n,,,\nB") + "\n\n",
        "sep=;\n" + CLEAN.replace(",", ";").replace("\n", ";\n"),
        CLEAN.replace("A", '"two, and\nthree"').replace("B", ""),
        CLEAN.replace("-", "−").replace("1e3", "1.0D+03"),
        "VARNAMES: " + CLEAN.strip().replace(",", " ").replace("\n", "\nSN: "),
    ],
    ids=range(20),
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    assert_clean(read(content))


@pytest.mark.parametrize("file", ["t.ecsv", "t.fits", "t.npz", "t.npy"])
def test_formats_of_astropy_and_numpy(read, tmp_path, file):
    table = Table({"name": ["a b", "c", "d"], "X": X, "y": Y, "err": ERR}, units={"y": "km/s"})
    if file == "t.npz":
        np.savez(tmp_path / file, covariance=np.eye(3), **table.columns)
    elif file == "t.npy":
        np.save(tmp_path / file, table.as_array())
    else:
        table.write(tmp_path / file)
    assert_clean(read(None, file))


@pytest.mark.parametrize("file", ["t.ecsv", "t.fits"])
@pytest.mark.parametrize("values", [[1, 2, 3], Y])
def test_a_masked_cell_is_refused(read, tmp_path, file, values):
    Table({"x": X, "y": MaskedColumn(values, mask=[0, 1, 0]), "err": ERR}).write(tmp_path / file)
    with pytest.raises(ti.InputError, match="column 'y' is empty"):
        read(None, file)


def test_columns_may_be_named_renamed_and_combined(read):
    assert_clean(read(CLEAN.partition("\n")[2], columns=["id", "x", "y", "err"]))
    assert_clean(read(CLEAN, columns=["id", "x", "y", "err"]))
    odd = CLEAN.replace(",x,y", ",Time (s),H(z) [km/s]")
    assert_clean(read(odd, observed="h(z) [km/s]", columns={"x": "Time (s)"}))
    assert_clean(read(CLEAN, observed="2*y - y", noise={"Gaussian": {"sigma": "sqrt(err**2)"}}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("-4.25", ""), "line 3: column 'y' is empty"),
        (CLEAN.replace("-4.25", "").replace(",", "\t"), "line 3: column 'y' is empty"),
        (CLEAN.replace("-4.25", "").replace(",", " "), "line 3: it has 3 cell"),
        (CLEAN.replace("-4.25", "NaN"), "line 3: column 'y' holds 'NaN'"),
        (CLEAN.replace("-4.25", "<5"), "holds '<5'"),
        ("y,x,err\n1,1,1\n#N/A,2,1\n", "line 3: column 'y' holds '#N/A'"),
        (CLEAN.replace(".", ","), "line 2: it has 6 cell"),
        (CLEAN.replace("1e3", '"1,000"'), "decimal mark"),
        ("x\ty\terr\n1\t1,250\t3\n", "may have a decimal comma"),
        ("x;y;err\n1,5;1.250;3\n", "decimal mark"),
        (CLEAN.replace("name", "y"), "more than one column 'y'"),
        (CLEAN.replace("err", "errs"), "no column 'err'. Did you mean 'errs'"),
        (CLEAN.replace("y", "flux"), "no header with the column 'y'"),
        (CLEAN + "Total,6.5,998.25,3\n", "line 5: 'total' marks a summary"),
        (CLEAN + CLEAN, "line 5: column 'err' holds 'err'"),
        ("0,1,2,3\n" + CLEAN, "line 1: there are data above"),
        (CLEAN.partition("\n")[0], "no rows"),
        ("\n", "is empty"),
        (b"PK\x03\x04\x14\x00\x00\x00", "Save a spreadsheet as CSV"),
        (CLEAN.replace(",2\n", ",0\n"), "sigma must be a positive"),
        (None, "cannot read"),
    ],
)
def test_what_is_missing_or_ambiguous_is_named(read, content, message):
    with pytest.raises(ti.InputError, match=message):
        read(content)


def test_the_decimal_mark_can_be_stated(read):
    assert read("x\ty\terr\n1\t1,250\t3\n", decimal=",").observed == [1.25]


def test_a_selection_may_leave_out_an_empty_cell(read):
    assert read(CLEAN.replace("-4.25", ""), where="X != 2").observed.tolist() == [2.5, 1000]
    with pytest.raises(ti.InputError, match="no row has x > 9"):
        read(CLEAN, where="x > 9")


def test_a_column_never_stands_in_for_a_parameter(read):
    content = CLEAN.replace("name", "B").replace("A", "1").replace("\nB", "\n2").replace("C", "3")
    priors = dict.fromkeys("ab", ti.Uniform(0, 1))
    with pytest.raises(ti.InputError, match="'b' is both a parameter"):
        ti.Model(priors, [read(content)])
    assert read(content, parameters=priors).needs == ("a", "b")
    assert read(CLEAN.replace("y", "H0"), observed="H0", predict="H0").needs == ("H0",)


def test_a_function_gets_the_columns(read):
    data = read(CLEAN, predict=lambda x, a: a * x).select("x > 1")
    np.testing.assert_array_equal(data.predict({"a": np.array([2.0])}), [[4, 7]])


MATRIX = np.array([[2, 0.5, 0], [0.5, 1, -0.25], [0, -0.25, 4]])
ROWS = "2 0.5 0\n0.5 1 -0.25\n0 -0.25 4\n"


@pytest.mark.parametrize(
    "content",
    [
        ROWS,
        ROWS.replace(" ", ","),
        ROWS.replace(" ", ", ").replace("\n", ",\r\n"),
        ROWS.replace(" ", ";").replace(".", ","),
        ROWS.replace(" ", "\t").replace(".", ","),
        "3\n" + ROWS.replace(" ", "\n"),
        "3\n" + ROWS.replace(" ", "\n").replace(".", ","),
        "3\n" + ROWS,
        "\ufeffCOV\n# comment\n\n" + ROWS.replace("\n", "\n\n"),
        "a,b,c\n" + "".join(f'"{row}"\n'.replace(" ", '","') for row in ROWS.splitlines()),
    ],
    ids=range(10),
)
def test_a_matrix_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "c.txt").write_bytes(content.encode())
    np.testing.assert_array_equal(read_matrix(tmp_path / "c.txt", 3), MATRIX)


def test_matrices_in_binary_files(tmp_path):
    np.save(tmp_path / "c.npy", MATRIX)
    np.savez(tmp_path / "c.npz", n=3, c=MATRIX)
    np.savez(tmp_path / "two.npz", stat=np.eye(3), total=MATRIX)
    fits.writeto(tmp_path / "c.fits", MATRIX)
    (tmp_path / "c.txt.gz").write_bytes(gzip.compress(ROWS.encode()))
    for name in ("c.npy", "c.npz", "two.npz:total", "c.fits", "c.txt.gz"):
        np.testing.assert_array_equal(read_matrix(tmp_path / name, 3), MATRIX)
    np.save(tmp_path / "pickle.npy", np.array([{}]))
    (tmp_path / "gap.csv").write_text(ROWS.replace(" 1 ", "  ").replace(" ", ","))
    for name, size, message in [
        ("two.npz", 3, "choose one"),
        ("two.npz:totl", 3, "Did you mean 'total'"),
        ("c.npy", 4, "wrong size"),
        ("pickle.npy", 1, "cannot read"),
        ("gap.csv", 3, "not a matrix of numbers"),
    ]:
        with pytest.raises(ti.InputError, match=message):
            read_matrix(tmp_path / name, size)


@pytest.mark.parametrize("kind", ["covariance", "inverse_covariance"])
def test_a_selection_applies_to_the_covariance(read, tmp_path, kind):
    np.save(tmp_path / "c.npy", MATRIX if kind == "covariance" else np.linalg.inv(MATRIX))
    data = read(CLEAN, noise={"gaussian": {kind: tmp_path / "c.npy"}}, where="x > 1")
    np.testing.assert_allclose(data.noise.covariance, MATRIX[1:, 1:])


@given(
    st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 2), min_size=1, max_size=6),
    st.sampled_from([",", ";", "\t", " ", "|"]),
    st.sampled_from(["", "# ", "#", "Results for y\n", "\n\n"]),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
)
def test_any_numbers_come_back(tmp_path_factory, rows, separator, lead, end):
    path = tmp_path_factory.getbasetemp() / "round.txt"
    lines = [separator.join(map(str, row)) for row in [("x", "y"), *rows]]
    path.write_bytes((lead + end.join(lines)).encode())
    data = ti.table_dataset(
        "t", path, observed="y", predict="a*x", noise={"gaussian": {"sigma": 1}}
    )
    assert list(zip(data.columns["x"], data.observed, strict=True)) == rows
