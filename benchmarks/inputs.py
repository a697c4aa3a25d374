"""Writers of the files that the benchmark of features reads, into the working folder."""

import json
from pathlib import Path

import numpy as np
from astropy.table import Table

RNG = np.random.default_rng(2027)


def write_input(**content):
    Path("in.yaml").write_text(json.dumps(content | {"seed": 1}))


def write_table(name, **columns):
    np.savetxt(
        name,
        np.column_stack([*columns.values()]),
        delimiter=",",
        header=",".join(columns),
        comments="",
    )


def curves(sets=1, rows=200, noise="gaussian", **sampler):
    """A rise that levels off, which no reduction applies to."""
    data, rise = [], "a * (1 - exp(-x / b))"
    for k in range(sets):
        x = RNG.uniform(0.1, 8, rows)
        mean = 20 * (1 - np.exp(-x / 2))
        y, predict, form = {
            "gaussian": (RNG.normal(mean), rise, {"gaussian": {"sigma": 1}}),
            "unknown sigma": (RNG.normal(mean), rise, {"gaussian": {"sigma": "b / 2"}}),
            "student_t": (
                mean + RNG.standard_t(4, rows),
                rise,
                {"student_t": {"sigma": 1, "dof": 4}},
            ),
            "poisson": (RNG.poisson(mean), rise, "poisson"),
            "exponential": (RNG.exponential(mean), rise, "exponential"),
            "binomial": (RNG.binomial(9, mean / 50), f"{rise} / 50", {"binomial": {"trials": 9}}),
        }.get(
            noise, (RNG.normal(mean), rise, {noise: {"covariance": "c.npy", "simulations": 10**5}})
        )
        if noise in ("hartlap", "sellentin_heavens"):
            np.save("c.npy", 0.9 * np.eye(rows) + 0.1 * np.exp(-abs(x - x[:, None])))
        write_table(f"d{k}.csv", x=x, y=y)
        data.append({"file": f"d{k}.csv", "observed": "y", "predict": predict, "noise": form})
    write_input(
        data=data,
        parameters={"a": {"uniform": [0, 50]}, "b": {"log_uniform": [0.1, 20]}},
        sampler=sampler,
    )


def events(scale):
    write_table("d.csv", x=RNG.exponential(1.5, 200 * scale).clip(0, 19))
    priors = {"n": {"log_uniform": [1, 1e5]}, "b": {"uniform": [0.1, 9]}}
    write_input(
        data=[{"events": "d.csv", "rate": "n * exp(-x / b)", "over": [0, 20]}], parameters=priors
    )


def many_parameters(scale):
    size = 4 * scale
    terms = " + ".join(f"(p{k} - 0.7 * p{(k + 1) % size})**2" for k in range(size))
    write_input(
        data=[{"log_likelihood": f"-2 * ({terms})"}],
        parameters={f"p{k}": {"uniform": [-9, 9]} for k in range(size)},
    )


def sweep(scale):
    combinations = {
        f"z{k}": [{"name": "desi_dr1_bao", "where": f"z > {0.05 * k}"}, "bbn"] for k in range(scale)
    }
    write_input(models=["lcdm", "wcdm"], combinations=combinations)


def cosmology(model, *data, **more):
    return lambda scale: write_input(cosmology=model, data=data, **more)


def table(ending, scale):
    x = RNG.uniform(0, 9, 10_000 * scale)
    columns = {"x": x, "y": RNG.normal(1 + 2 * x)}
    if ending == "npz":
        np.savez("d.npz", **columns)
    else:
        form = {"tsv": "ascii.tab", "txt": "ascii.basic"}.get(ending)
        Table(columns).write(f"d.{ending}", format=form)
    entry = {"file": f"d.{ending}", "observed": "y", "predict": "a + b * x"}
    write_input(
        data=[entry | {"noise": {"gaussian": {"sigma": 1}}}],
        parameters={name: {"uniform": [-9, 9]} for name in "ab"},
    )


def chain(scale, code="GetDist"):
    """Samples of six parameters under the root c."""
    names, count = [f"p{k}" for k in range(6)], 20_000 * scale
    z = RNG.normal(size=(count, 6))
    x, height, repeats = z @ RNG.normal(size=(6, 6)), -(z**2).sum(1) / 2, RNG.geometric(0.3, count)

    def write(name, *columns, header=""):
        np.savetxt(name, np.column_stack(columns), "%.9e", header=header)

    if code in ("GetDist", "PolyChord", "MultiNest"):
        Path("c.paramnames").write_text("".join(f"{name} {name}\n" for name in names))
    if code == "GetDist":
        write("c_1.txt", repeats, -height, x)
    elif code == "Cobaya":
        info = {"params": {name: {"prior": {"min": -99, "max": 99}} for name in names}}
        info |= {"likelihood": {"one": None}, "sampler": {"mcmc": {}}}
        Path("c.updated.yaml").write_text(json.dumps(info))
        header = (
            f"weight minuslogpost {' '.join(names)} minuslogprior minuslogprior__0 chi2 chi2__one"
        )
        write("c.1.txt", repeats, -height, x, 0 * x[:, :2], -2 * height, -2 * height, header=header)
    elif code == "MontePython":
        Path("c").mkdir()
        lines = (f"data.parameters['{name}'] = [0, None, None, 1, 1, 'cosmo']\n" for name in names)
        Path("c/log.param").write_text("".join(lines))
        write("c/2027-01-01_1__1.txt", repeats, -height, x)
    elif code == "CosmoSIS":
        header = "\t".join([*(f"own--{name}" for name in names), "log_weight", "post"])
        write("c.txt", x, np.log(repeats), height, header=f"{header}\nsampler=nautilus")
    elif code == "plain":
        write("c.txt", repeats, x, header=" ".join(["weight", *names]))
    else:
        alive = count // 20
        order = np.argsort(height)
        births = np.concatenate([np.full(alive, -1e30), height[order][:-alive]])
        points, spare = np.column_stack([x[order], height[order], births]), np.ones((count, 2))
        if code == "PolyChord":
            write("c_dead-birth.txt", points)
        else:
            write("cdead-birth.txt", points[:-alive], spare[:-alive])
            write("cphys_live-birth.txt", points[-alive:], spare[-alive:, 0])


def slow_theory(scale):
    """Emulated, by its declared cost."""
    names = [f"p{k}" for k in range(2 if scale == 1 else 20)]
    Path("slow.py").write_text(
        f"import numpy as np\ndef theory(x, {', '.join(names)}):\n"
        f"    return np.exp(np.cos(np.outer(x, range({len(names)}))) @ [{', '.join(names)}])\n"
    )
    write_table("d.csv", x=np.linspace(0, 3, 100), y=RNG.normal(1, 0.05, 100))
    predict = {"python": "slow.py:theory", "cost": 1}
    noise = {"gaussian": {"sigma": 0.05}}
    write_input(
        data=[{"file": "d.csv", "observed": "y", "predict": predict, "noise": noise}],
        parameters={name: {"uniform": [-0.3, 0.3]} for name in names},
    )


def cobaya_input(scale):
    names = [f"p{k}" for k in range(10 * scale)]
    terms = {f"like_{name}": f"lambda {name}: -{name}**2" for name in names}
    content = {"likelihood": terms, "params": {name: [-5, 5] for name in names}}
    Path("theirs.yaml").write_text(json.dumps(content))
