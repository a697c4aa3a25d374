"""Priors as an input file writes them."""

from dataclasses import fields
from typing import Any

from tinsley.config.document import Entry
from tinsley.errors import suggestion
from tinsley.stats import priors
from tinsley.stats.priors import Prior

_PARAMETRIC: dict[str, Any] = {
    prior.kind: prior
    for prior in (
        priors.Uniform,
        priors.Periodic,
        priors.LogUniform,
        priors.Normal,
        priors.TruncatedNormal,
    )
}
KINDS = (*_PARAMETRIC, "multivariate_normal", "scipy")
FORMS = "{uniform: [low, high]}, {normal: [mean, sigma]}"


def read_prior(kinds: dict[str, Entry], where: Entry, what: str) -> Prior:
    """The one prior among these fields."""
    if len(kinds) != 1:
        raise where.error(f"{what} takes exactly one prior, such as {FORMS}.")
    [(kind, entry)] = kinds.items()
    with entry.blamed(f"{what}: "):
        if kind == "scipy":
            return _scipy(entry)
        if kind == "multivariate_normal":
            mean, covariance = _arguments(entry, kind, ["mean", "covariance"])
            rows = [_numbers(row, "the covariance") for row in covariance.items()]
            return priors.MultivariateNormal(_numbers(mean, "the mean"), rows)
        names = [field.name for field in fields(_PARAMETRIC[kind])]
        arguments = zip(names, _arguments(entry, kind, names), strict=True)
        return _PARAMETRIC[kind](*(argument.number(name) for name, argument in arguments))


def _arguments(entry: Entry, kind: str, names: list[str]) -> list[Entry]:
    """A prior's arguments, listed in order or given by name."""
    if entry.is_mapping:
        named = entry.fields(kind, names)
        arguments = [named[name] for name in names if name in named]
    else:
        arguments = entry.items()
    if len(arguments) != len(names):
        raise entry.error(
            f"{kind} takes [{', '.join(names)}], but has {len(arguments)} value(s). "
            "Part them with commas, and write decimals with a point."
        )
    return arguments


def _numbers(entry: Entry, what: str) -> list[float]:
    return [item.number(f"each entry of {what}") for item in entry.items()]


def _scipy(entry: Entry) -> Prior:
    from scipy import stats

    known = {
        name: family
        for name, family in vars(stats).items()
        if isinstance(family, stats.rv_continuous | stats.rv_discrete)
    }
    given = {key.text("a key"): value for key, value in entry.pairs("scipy")}
    if len(given) < len(entry.pairs("scipy")) or "name" not in given:
        raise entry.error("scipy takes a name and its arguments, each once: {name: gamma, a: 2}.")
    name = given.pop("name").text("name").lower()
    if name not in known:
        raise entry.error(f"scipy.stats has no distribution '{name}'.{suggestion(name, known)}")
    try:
        frozen = known[name](**{key: value.number(key) for key, value in given.items()})
    except TypeError:
        shapes = f"{known[name].shapes}, and " if known[name].shapes else ""
        raise entry.error(f"{name} takes {shapes}loc and, if continuous, scale.") from None
    return priors.ScipyPrior(frozen)
