"""The default method on hard posteriors with exact answers."""

import numpy as np
import pytest

import tinsley as ti
from tests.stress import more_targets
from tests.stress.judging import LIMITS, as_model, misses_of
from tests.stress.targets import TARGETS

QUICK = [
    "snake3",
    "ring2",
    "cauchy4",
    "spike6",
    "needle4",
    "line1",
    "degenerate3",
    "terraces3",
    "angles7",
    "sheet4",
]


def target_named(name):
    return TARGETS.get(name) or more_targets.load(name)


@pytest.mark.parametrize(
    ("name", "batched"),
    [*((name, True) for name in [*TARGETS, *QUICK]), ("mixture8", False), ("illcond6", False)],
)
def test_one_seed(name, batched):
    target = target_named(name)
    result = ti.fit(as_model(target, batched), seed=1, progress=False)
    assert result.converged
    assert misses_of(target, result).within(LIMITS), misses_of(target, result)


def campaign(target, batched, seeds):
    """The misses and the stated errors of the runs that converged."""
    runs = [ti.fit(as_model(target, batched), seed=seed, progress=False) for seed in seeds]
    found = [(misses_of(target, run), run.log_evidence.error) for run in runs if run.converged]
    misses, errors = np.array([row for row, _ in found]), np.array([error for _, error in found])
    ratio = np.sqrt(np.mean((misses[:, 0] / errors) ** 2))
    worst = np.abs(misses).max(axis=0).round(3)
    print(f"\n{target.name}: {len(found)} converged; worst {worst}; scatter / error {ratio:.2f}")
    assert len(found) >= 0.95 * len(runs)
    assert (np.abs(misses) <= LIMITS).all()
    return ratio


@pytest.mark.long
@pytest.mark.parametrize("batched", [True, False])
@pytest.mark.parametrize("name", TARGETS)
def test_twenty_seeds(name, batched):
    assert 1 / 1.5 < campaign(TARGETS[name], batched, range(1, 21)) < 1.5


@pytest.mark.long
@pytest.mark.parametrize("name", more_targets.BUILDERS)
def test_other_kinds(name):
    assert campaign(more_targets.load(name), True, range(1, 6)) < 2.5
