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
    assert r"\$\oops{ a_b^\$ / $10^{-15}$" in labels
    assert any(label.startswith("(t* − 245") for label in labels)


def test_several_runs_share_axes_and_get_a_legend(main_fits):
    figure = ti.triangle(list(main_fits.values()), names=["Omega_m", "w0"])
    assert [text.get_text() for text in figure.legends[0].texts] == ["lcdm", "w0wa"]
    assert [len(axes.lines) for axes in figure.axes] == [2, 0, 1]
    assert figure._repr_png_().startswith(b"\x89PNG")


def test_another_codes_name_lands_on_our_axis(main_fits, tmp_path):
    theirs = ti.load({"omegam": np.random.default_rng(0).normal(0.3, 0.01, 2000)})
    figure = ti.plots.marginals({"_ours": main_fits["lcdm"], "$x": theirs}, tmp_path / "m.svg")
    assert [len(axes.lines) for axes in figure.axes] == [2]
    assert len(figure.legends[0].texts) == 2


def test_a_run_that_has_not_converged_says_so_in_every_figure():
    drifting = ti.load(np.random.default_rng(0).normal(size=(3000, 2)).cumsum(axis=0))
    for draw in (ti.triangle, ti.plots.marginals, ti.plots.contours, ti.plots.traces):
        assert "NOT CONVERGED" in draw(drifting).legends[0].texts[0].get_text()


def test_a_band_and_data_are_drawn_at_their_values(main_fits):
    [axes] = ti.plots.band(main_fits["lcdm"], "H(z)").axes
    assert axes.lines[0].get_ydata()[0] == pytest.approx(68.36, abs=0.02)
    top, bottom = ti.plots.data(main_fits["lcdm"]).axes
    assert sum(len(bars[0].get_xdata()) for bars in top.containers) == 13
    pulls = np.concatenate([bars[0].get_ydata() for bars in bottom.containers])
    assert 8 < pulls @ pulls < 16


def test_what_cannot_be_drawn_is_refused(main_fits):
    fit = main_fits["lcdm"]
    for draw, message in [
        (lambda: ti.plots.traces(fit), "Markov chains"),
        (lambda: ti.plots.data(fit.posterior), "needs the model"),
        (lambda: ti.plots.contours(fit, names=["H0"]), "two quantities"),
        (lambda: ti.triangle(fit, "plot.docx"), "should end in"),
    ]:
        with pytest.raises(ti.InputError, match=message):
            draw()
