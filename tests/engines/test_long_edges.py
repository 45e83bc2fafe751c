"""A long edge slows the tables far more than the sampler, and the choice of engine must know it."""

from pathlib import Path

import exactgt as gt
from exactgt.coalescent.model import Model
from exactgt.engines import Chooser, Task

FAR_REFERENCE = Path(__file__).parents[2] / "benchmarks" / "trees" / "far_reference_1100.fasta"


def test_a_long_unrooted_edge_is_not_given_shared_coalescences():
    task = Task(gt.read(FAR_REFERENCE), Model.of("kingman", theta=90), points=15)
    assert Chooser().quote(task).cost.method == "product-table"


def test_a_fit_with_a_long_edge_is_sampled():
    result = gt.fit(gt.read(FAR_REFERENCE), "beta", random_seed=1)
    assert result.method == result.kingman.method == "monte-carlo"
    # The product table gives this value at the estimate, α = 1.648 and θ = 279.5.
    assert abs(result.log_likelihood + 27.9967) < 4 * result.standard_error
