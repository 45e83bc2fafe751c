"""Files as format version 1 wrote them. Users keep such files, so these must never be written again."""

import json
import shutil
from concurrent.futures import Executor
from pathlib import Path

import numpy as np
import pytest

import exactgt as gt
from exactgt.inference.families import Family
from tests import support

TREE = support.named_tree("eight_alleles")


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(Path(__file__).parent / "version_1", tmp_path / "stored")


class NoTasks(Executor):
    def submit(self, *task):
        pytest.fail("a finished task ran again")


def surface(checkpoint, executor=None):
    grid = {"alpha": [1.2, 1.8], "rate": [1, 2], "executor": executor}
    return gt.surface([TREE, TREE.unrooted()], method="monte-carlo", checkpoint=checkpoint, **grid)


def test_a_stored_surface_opens_whole(stored):
    result = surface(stored / "surface.resume", NoTasks())
    assert result.seed == 7
    assert result.log_likelihood.ravel() == pytest.approx([-26.528400, -26.435275, -26.797214, -24.829999])
    assert result.standard_error[0, 0] == pytest.approx(0.013058, rel=1e-4)


def test_a_surface_resumes_though_the_work_would_now_be_cut_otherwise(stored):
    path = stored / "surface.resume"
    whole = surface(path)
    header, *results = map(json.loads, path.read_text().splitlines())
    header["plan"] = [*header["plan"][:2], [[0, 1], [2, 3], False]]
    path.write_text("\n".join(map(json.dumps, [header, *results[:2]])))
    resumed = surface(path)
    assert [json.loads(line)[0] for line in path.read_text().splitlines()[1:]] == ["0", "1", "2"]
    assert resumed.log_likelihood[0].tolist() == whole.log_likelihood[0].tolist()
    assert resumed.log_likelihood[1] == pytest.approx(whole.log_likelihood[1], abs=0.08)


def test_a_checkpoint_knows_a_model_by_its_rates(tmp_path):
    def curve(psi):
        model = gt.RateFunction(lambda n, k: psi ** (k - 2) * (1 - psi) ** (n - k))
        return gt.surface(TREE, model, rate=[1, 2], checkpoint=tmp_path / "curve.resume").log_likelihood

    def fit(top):
        family = Family("beta", "alpha", lambda alpha: gt.Beta(alpha * top / 2), 0.01, 2.0)
        return gt.fit(TREE, family, bootstrap=1, checkpoint=tmp_path / "fit.resume").bootstrap.ratios

    for job, first, second in ((curve, 0.25, 0.5), (fit, 2, 1.5)):
        assert np.array_equal(job(first), job(first))
        with pytest.raises(gt.InputError, match="differs in rates"):
            job(second)


def test_a_stored_bootstrap_opens_whole(stored):
    result = gt.fit(TREE, "beta", bootstrap=4, checkpoint=stored / "bootstrap.resume", executor=NoTasks())
    assert (result.seed, result.bootstrap.ratios) == (7, (0, 0, 0.34725261, 0))
