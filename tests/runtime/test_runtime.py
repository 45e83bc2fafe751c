import subprocess
import sys

import pytest

import exactgt as gt
from exactgt.runtime.extras import import_extra
from exactgt.runtime.limits import Limits
from exactgt.runtime.threads import thread_map
from tests.support import tree_file


def test_limits_as_people_write_them():
    assert Limits.of("2GB", "3h") == Limits(2e9, 10800)
    assert Limits.of("1.5 gib", "2 min") == Limits(1.5 * 2**30, 120)
    assert Limits.of(5e8, 90) == Limits.of("500M", "90s")
    for memory, time in [("lots", None), ("-1GB", None), (None, "soon")]:
        with pytest.raises(gt.InputError, match="cannot read"):
            Limits.of(memory, time)


def test_nested_thread_maps_keep_their_order():
    assert list(thread_map(lambda n: sum(thread_map(abs, range(n))), range(6))) == [0, 0, 1, 3, 6, 10]


def test_a_missing_extra_gives_its_install_command():
    with pytest.raises(ImportError, match=r'pip install "\.\[vcf\]"'):
        import_extra("no_such_module", "vcf", "Reading VCF")


def test_small_jobs_load_no_heavy_library():
    code = (
        "import sys, exactgt as gt\n"
        "assert 'numpy' not in sys.modules\n"
        f"tree = gt.read({str(tree_file('eight_alleles'))!r})\n"
        "print(gt.likelihood(tree, 'beta:1.5', rate=1).probability)\n"
        "assert not {'numba', 'scipy', 'sympy', 'matplotlib', 'networkx', 'Bio'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code])
    assert float(printed) == pytest.approx(9.89493474594946e-07, rel=1e-13, abs=0)
