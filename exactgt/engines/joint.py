"""The log-likelihood of independent loci, of which some are exact and the others sampled."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from exactgt.coalescent.model import Model
from exactgt.coalescent.timing import Timing
from exactgt.engines.chooser import Chooser, engine_kind, method_name
from exactgt.engines.evident import evident_log_likelihood
from exactgt.engines.interface import Plan, Prepared
from exactgt.runtime.choices import derived_seed
from exactgt.runtime.limits import Limits
from exactgt.runtime.threads import thread_map

# A quicker locus spends most of its time in Python, where threads only wait for each other.
_SECONDS_WORTH_A_THREAD = 5e-4


@dataclass(frozen=True)
class _ModelForManyLoci(Model):
    _timings: dict[int, Timing] = field(default_factory=dict, compare=False)

    def timing(self, n: int) -> Timing:
        return self._timings.get(n) or self._timings.setdefault(n, super().timing(n))


def for_many_loci(model: Model) -> Model:
    """A copy of the model that keeps the tables of rates that it makes, for as long as the copy is held."""
    return _ModelForManyLoci(model.measure, model.rate, model.sizes, model.clock)


class _ExactLocus:
    """A family may hold special models, as Beta's holds Kingman's. Each kind gets its own quickest engine."""

    def __init__(self, plan: Plan, copies: int, limits: Limits) -> None:
        self._task, self._copies, self._limits = plan.task, copies, limits
        self._plans = {engine_kind(plan.task.model): plan}
        self._prepared: dict[Hashable, Prepared] = {}
        self.is_worth_a_thread = plan.seconds >= _SECONDS_WORTH_A_THREAD * plan.task.points

    def log_likelihood(self, model: Model, kind: Hashable) -> float:
        if (evident := evident_log_likelihood(self._task.tree, model)) is not None:
            return evident
        if kind not in self._prepared:
            task = replace(self._task, model=model)
            plan = self._plans.get(kind) or Chooser().quote(task, self._limits.memory_bytes())
            self._prepared[kind] = plan.prepare(self._limits, 0)
        return self._copies * self._prepared[kind].log_likelihoods([model])[0].estimate

    def release(self) -> None:
        self._prepared.clear()


class JointLikelihood:
    """The sum of log p0 over the plans' trees, each of which stands for a number of copies.

    Between two calls of ``refine`` it is a smooth function of the model's parameters.
    """

    def __init__(self, plans: Sequence[Plan], copies: Sequence[int], limits: Limits, seed: int) -> None:
        loci = list(zip(plans, copies, strict=True))
        exact = [locus for locus in loci if locus[0].is_exact]
        self._exact = [_ExactLocus(plan, count, limits) for plan, count in exact]
        sampled = [locus for locus in loci if not locus[0].is_exact]
        self.samplers = [plan.prepare(limits, derived_seed(seed, i)) for i, (plan, _) in enumerate(sampled)]
        self._sampled_copies = np.array([count for _, count in sampled])
        self.method = method_name(exact=bool(exact), sampled=bool(sampled))

    def exact_part(self, models: Sequence[Model]) -> np.ndarray:
        """The sum over the exact loci, under each model."""
        return np.array([self._exact_sum(model) for model in models])

    def _exact_sum(self, model: Model) -> float:
        kind, model = engine_kind(model), for_many_loci(model)
        small = [locus.log_likelihood(model, kind) for locus in self._exact if not locus.is_worth_a_thread]
        large = [locus for locus in self._exact if locus.is_worth_a_thread]
        return math.fsum([*small, *thread_map(lambda locus: locus.log_likelihood(model, kind), large)])

    def sampled_estimates(self, models: Sequence[Model]) -> np.ndarray:
        """The sum over the sampled loci, under each model. This is quicker than ``sampled_part``."""
        by_locus = list(thread_map(lambda sampler: sampler.log_estimates(models), self.samplers))
        return self._sampled_copies @ np.reshape(by_locus, (len(by_locus), len(models)))

    def sampled_part(self, models: Sequence[Model]) -> tuple[np.ndarray, np.ndarray]:
        """The sums over the sampled loci and their standard errors, which are NaN where not reliable."""
        logs, variances = np.zeros((2, len(models)))
        by_locus = thread_map(lambda sampler: sampler.log_likelihoods(models), self.samplers)
        for copies, values in zip(self._sampled_copies, by_locus, strict=True):
            logs += [copies * value.estimate for value in values]
            variances += [
                math.nan if value.error is None else (copies * value.error) ** 2 for value in values
            ]
        return logs, np.sqrt(variances)

    def refine(self, models: Sequence[Model], target_se: float, *, insist: bool = True) -> bool:
        """Bring each sampled locus to this standard error under the models, and say if anything changed."""
        drawn = thread_map(lambda sampler: sampler.refine(models, target_se, insist=insist), self.samplers)
        return any(list(drawn))

    def contrast_errors(self, models: Sequence[Model], contrasts: np.ndarray) -> np.ndarray:
        """The standard error of each row of ``contrasts`` times the log-likelihoods of the models."""
        variances = [sampler.variances(models, contrasts) for sampler in self.samplers]
        return np.sqrt(self._sampled_copies**2 @ np.reshape(variances, (len(variances), len(contrasts))))

    def release(self) -> None:
        """Free the state graphs and the proposals, which are built again if needed. The histories stay."""
        for locus in self._exact:
            locus.release()
        for sampler in self.samplers:
            sampler.release()
