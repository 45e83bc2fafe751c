"""What an engine offers: first a plan with its cost, and then an object that gives likelihoods."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from exactgt.arithmetic import Numbers
from exactgt.coalescent.model import Model
from exactgt.genetree import AnyGenetree
from exactgt.report import Value
from exactgt.runtime.costs import Cost
from exactgt.runtime.limits import Limits


@dataclass(frozen=True)
class Task:
    """The likelihoods of one tree under a number of models that are like ``model``."""

    tree: AnyGenetree
    model: Model
    points: int = 1
    """How many likelihoods will be asked for."""
    driving_values: float = 1
    """At about how many of those models a sampler would have to draw histories."""
    arithmetic: str = "float"
    digits: int | None = None
    needs_killing: bool = False
    """Whether the engine must be able to add a rate of killing, from which moments of times follow."""
    target_se: float = 0.01
    """The smallest standard error that a sampler would have to reach."""


class Prepared(Protocol):
    """An engine that is ready for one tree. An exact engine in floats needs only ``log_likelihoods``."""

    def log_likelihoods(self, models: Sequence[Model]) -> list[Value]:
        """log p0 under each model. This draws nothing, so it is smooth between two calls of ``refine``."""

    def log_estimates(self, models: Sequence[Model]) -> np.ndarray:
        """The same numbers without their errors, which a sampler can give more quickly."""
        return np.array([value.estimate for value in self.log_likelihoods(models)])

    def refine(self, models: Sequence[Model], target_se: float, *, insist: bool = True) -> bool:
        """Sample until each model's standard error is within the target, and say if anything was drawn.

        Without ``insist``, each model gets one try.
        """
        return False

    def variances(self, models: Sequence[Model], contrasts: np.ndarray) -> np.ndarray:
        """The Monte Carlo variance of each row of ``contrasts`` times the log-likelihoods of the models."""
        return np.zeros(len(contrasts))

    def release(self) -> None:
        """Free whatever is large and can be built again. The estimates stay as they are."""
        return None

    def log_killed(self, model: Model, killings: Sequence[np.ndarray | float]) -> np.ndarray:
        """log p0 when a rate of killing is added to the total rates, for a task that ``needs_killing``.

        A killing is a number, or one for each number of lineages from 0 to n. It multiplies p0 by
        E[exp(−∫ killing dt) | data], whose derivatives give the moments of times.
        """
        raise TypeError(f"{type(self).__name__} takes no rate of killing")

    def probability(self, model: Model, numbers: Numbers) -> Any:
        """p0 in fractions, balls or symbols. Only an engine that planned for that arithmetic is asked."""
        raise TypeError(f"{type(self).__name__} computes in floats only")


@dataclass(frozen=True)
class Plan:
    """How an engine would do a task. Making a plan builds nothing large."""

    engine: "Engine"
    task: Task
    cost: Cost
    """The cost of the whole task."""
    prepare: Callable[[Limits, int], Prepared]
    """The function that readies the engine, given the limits and a random seed."""
    recount: Callable[[Limits], "Plan"] | None = None
    """If the cost is only an estimate, this gives the plan with its true cost where that is quick."""

    @property
    def is_exact(self) -> bool:
        return self.engine.is_exact

    @property
    def seconds(self) -> float:
        return self.cost.seconds


class Engine(Protocol):
    @property
    def name(self) -> str:
        """What results give as their method, and what ``method=`` takes."""

    @property
    def is_exact(self) -> bool: ...

    def plan(self, task: Task) -> Plan | None:
        """Return None for a model or an arithmetic that this engine cannot serve."""
