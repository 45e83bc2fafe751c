"""Bias, error rates and coverage on simulated dated samples. ``EXACTGT_REPLICATES`` sets their number."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

import exactgt as gt
from benchmarks.harness import Measurement
from exactgt.genetree.ages import YEARS
from exactgt.genetree.origin import Origin

REPLICATES = int(os.environ.get("EXACTGT_REPLICATES", "100"))
THETA, BASES, LATEST, YEARS_A_UNIT = 8, 1000, 2020.0, 10
CLOCK_RATE = THETA / 2 / YEARS_A_UNIT / BASES
AGES = np.resize(np.linspace(0, 1.5, 8), 40)
# The 5% point of 2ΔlogL for a parameter whose null value is on a boundary.
REJECTING_RATIO = 2.71


def _with_dates(tree: gt.Genetree, years_a_unit: float) -> gt.Genetree:
    ages = replace(tree.ages.in_coalescent_units(1 / years_a_unit), unit=YEARS, latest_date=LATEST)
    return tree.with_ages(ages).with_origin(Origin(length=BASES))


def _errors() -> Iterator[Measurement]:
    scores, ages = [], np.resize(np.linspace(0, 1, 4), 9)
    for model in ("kingman", "beta:1.3+growth:2", "dirac:0.5", "beta:1.7+epochs:0.2:0.2,0.5:3"):
        trees = gt.simulate.genetrees(
            ages=ages, model=model, theta=1.5, num_replicates=REPLICATES // 4, random_seed=1
        )
        for rooted in trees:
            tree = rooted.unrooted() if len(scores) % 2 else rooted
            found = gt.estimate(tree, model, theta=1.5, target_se=0.02, random_seed=len(scores))
            miss = found.log_likelihood - gt.likelihood(tree, model, theta=1.5).log_likelihood
            scores.append(miss / found.standard_error)
    beside = f"mean {np.mean(scores):.2f}, largest {np.abs(scores).max():.1f}"
    yield Measurement(
        "misses of the exact value, in standard errors: sd", np.std(scores), "", 1.2, beside=beside
    )


def _known_ages() -> Iterator[Measurement]:
    trees = gt.simulate.genetrees(ages=AGES, theta=THETA, num_replicates=REPLICATES, random_seed=2)
    fits = ((fit := gt.fit(tree, "beta", random_seed=seed), fit.kingman) for seed, tree in enumerate(trees))
    thetas, ratios, reliable = np.transpose(
        [(null.theta, fit.likelihood_ratio, fit.reliable) for fit, null in fits]
    )
    case, beside = "Kingman, n = 40 over 1.5 units", f"{reliable.mean():.0%} reliable"
    yield Measurement(f"{case}: bias of θ", 100 * abs(thetas.mean() / THETA - 1), "%", 15, beside=beside)
    yield Measurement(f"{case}: Kingman is rejected", 100 * np.mean(ratios > REJECTING_RATIO), "%", 10)


def _calendar_dates() -> Iterator[Measurement]:
    covered = []
    for seed, genealogy in enumerate(
        gt.simulate.genealogies(ages=AGES, theta=THETA, num_replicates=REPLICATES, random_seed=3)
    ):
        intervals = gt.fit(_with_dates(genealogy.genetree(), YEARS_A_UNIT), random_seed=seed).to_dict()[
            "intervals"
        ]
        truths = {"clock_rate": CLOCK_RATE, "ancestor_date": LATEST - YEARS_A_UNIT * genealogy.times[-1]}
        covered.append(
            [
                name in intervals and intervals[name][0] < truth < intervals[name][1]
                for name, truth in truths.items()
            ]
        )
    for name, share in zip(("clock rate", "ancestor's date"), np.mean(covered, axis=0), strict=True):
        yield Measurement(f"the 95% interval of the {name} covers", 100 * share, "%", 90, at_least=True)
    trees = gt.simulate.genetrees(ages=1e-6 * AGES, theta=THETA, num_replicates=REPLICATES, random_seed=4)
    rates = [gt.fit(_with_dates(tree, 1e6), random_seed=seed).clock_rate for seed, tree in enumerate(trees)]
    yield Measurement(
        "a rate is given for dates that mean nothing", 100 * np.mean(np.not_equal(rates, None)), "%", 7
    )


def cases(peers: dict[str, Path]) -> Iterator[Measurement]:
    for study in (_errors, _known_ages, _calendar_dates):
        yield from study()
