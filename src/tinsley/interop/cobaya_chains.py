"""Cobaya's output: root.N.txt and root.updated.yaml, whose lambdas stay text."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tinsley.errors import InputError
from tinsley.interop.chain import BURN_IN, Chain, number
from tinsley.interop.cosmomc import beside
from tinsley.interop.rows import first_line, side_text, surveyed
from tinsley.posterior.posterior import Column, Estimate


def _yaml(path: Path) -> dict[str, Any]:
    """Text, lists and mappings only, whatever the tags."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    reader = YAML(typ="base", pure=True)
    reader.max_depth = 50
    try:
        return _mapping(reader.load(side_text(path)))
    except (YAMLError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split()):.200}") from None


def _mapping(given: object) -> dict[str, Any]:
    return given if isinstance(given, dict) else {}


def _bounds(entry: dict[str, Any]) -> tuple[float | None, float | None]:
    prior = entry.get("prior", entry)
    if isinstance(prior, list) and len(prior) == 2:
        return number(prior[0]), number(prior[1])
    prior = _mapping(prior)
    start, width = number(prior.get("loc")), number(prior.get("scale"))
    if prior.get("dist", "uniform") == "uniform" and width is not None:
        return start or 0.0, (start or 0.0) + width
    return number(prior.get("min")), number(prior.get("max"))


def read(root: Path, files: Sequence[Path], burn_in: float | None) -> Chain:
    """Of the chi2__ columns, only those after the total are single likelihoods."""
    chain, info = Chain("Cobaya", burn_in), _yaml(beside(root, ".updated.yaml"))
    samplers, post = _mapping(info.get("sampler")), _mapping(info.get("post"))
    surveys = surveyed(files, chain.notes)
    header = first_line(surveys[0].path).removeprefix("#").split()
    if len(header) != surveys[0].width or header[:2] != ["weight", "minuslogpost"]:
        raise InputError(f"the first line of {surveys[0].path} does not name its columns.")
    markov = "mcmc" in samplers if samplers else surveys[0].whole_weights
    table = dict(zip(header, chain.read(surveys, markov, 0 if post else BURN_IN), strict=True))
    chain.weights, heated = table.pop("weight"), -table.pop("minuslogpost")
    temperature = 1.0 if post else number(_mapping(samplers.get("mcmc")).get("temperature")) or 1.0
    chain.cool(temperature, heated)
    singles = header[header.index("chi2") + 1 :] if "chi2" in header else []
    chain.log_likelihoods = {n.removeprefix("chi2__"): -table.pop(n) / 2 for n in singles}
    chain.log_rest = heated * temperature - sum(chain.log_likelihoods.values(), np.zeros(1))
    chain.names = [
        name for name in table if name != "chi2" and not name.startswith("minuslogprior")
    ]
    chain.table = [table[name] for name in chain.names]

    parameters = _mapping(info.get("params")) | _mapping(_mapping(post.get("add")).get("params"))
    for name in dict.fromkeys([*chain.names, *parameters]):
        entry = _mapping(parameters.get(name))
        if name in chain.names:
            low, high = _bounds(entry)
            sampled = "prior" in entry if parameters else not name.startswith("chi2")
            periodic = str(entry.get("periodic")).lower() == "true" and None not in (low, high)
            label = entry["latex"] if isinstance(entry.get("latex"), str) else None
            chain.columns[name] = Column(sampled, label, "", low, high, periodic)
        elif (value := number(entry.get("value", parameters[name]))) is not None:
            chain.fixed[str(name)] = value
    state = _mapping(_mapping(_yaml(beside(root, ".checkpoint")).get("sampler")).get("mcmc"))
    if str(state.get("converged")).lower() == "false":
        chain.problems.append("Cobaya's checkpoint says that the run had not converged.")
    evidence = _yaml(beside(root, ".logZ"))
    if (value := number(evidence.get("logZ"))) is not None:
        chain.log_evidence = Estimate(value, number(evidence.get("logZstd")) or math.nan)
    return chain
