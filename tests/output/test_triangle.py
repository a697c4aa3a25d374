import numpy as np
import pytest

import tinsley as ti


def test_the_axes_carry_labels_and_units(main_fits, tmp_path, capsys):
    figure = ti.triangle(main_fits["lcdm"], tmp_path / "plot.pdf", ["H0", "r_drag"])
    assert {axes.get_xlabel() for axes in figure.axes} >= {
        "$H_0$ [km/s/Mpc]",
        r"$r_\mathrm{d}$ [Mpc]",
    }
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")
    assert capsys.readouterr().out == ""
    with pytest.raises(ti.InputError, match="Did you mean 'H0'"):
        ti.triangle(main_fits["lcdm"], names=["h0"])


def test_users_names_stay_text_and_wild_scales_are_drawn(tmp_path):
    priors = {r"$\oops{ a_b^$": ti.Normal(2e-15, 1e-16), "t*": ti.Normal(2_459_000, 1e-3)}
    result = ti.fit(
        ti.Model.from_function(lambda x: np.zeros(len(x)), priors, batched=True), seed=1, ess=1000
    )
    labels = {axes.get_xlabel() for axes in ti.triangle(result, tmp_path / "plot.png").axes}
    assert r"$\oops{ a_b^$ / 1e-15" in labels
    assert any(label.startswith("(t* − 245") for label in labels)
