"""An engine sums p = Σ L(h) T(h) over the histories h of a genetree, exactly or by sampling.

This package says what an engine must offer, keeps the list of engines, and chooses among them.
"""

from exactgt.engines.chooser import AUTO, Chooser, checked_target, engine_kind, method_name
from exactgt.engines.evident import evident_log_likelihood, is_impossible
from exactgt.engines.interface import Engine, Plan, Prepared, Task
from exactgt.engines.joint import JointLikelihood, for_many_loci
from exactgt.engines.registry import engine_named, engine_names, register, unregister
from exactgt.report import EXACT, MIXED, SAMPLED

__all__ = [
    "AUTO",
    "EXACT",
    "MIXED",
    "SAMPLED",
    "Chooser",
    "Engine",
    "JointLikelihood",
    "Plan",
    "Prepared",
    "Task",
    "checked_target",
    "engine_kind",
    "engine_named",
    "engine_names",
    "evident_log_likelihood",
    "for_many_loci",
    "is_impossible",
    "method_name",
    "register",
    "unregister",
]
