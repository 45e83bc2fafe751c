import math

import pytest

from exactgt import InputError
from exactgt.validation.replicate_files import read_replicates

LOGS = [-14.25, -14.5, -14.125]
P = [math.exp(log) for log in LOGS]


@pytest.fixture
def read(tmp_path):
    def read_text(text, column=None, scale=None, exact_log=-14.3):
        (path := tmp_path / "runs.csv").write_bytes(text.encode())
        return read_replicates(path, column, scale, exact_log)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "-14.25\n-14.5\n-14.125",
        "-14.25,-14.5,-14.125\n",
        "-14,25\n-14,5\n-14,125\n",
        "\ufeffLog Likelihood\r\n\r\n−14.25\r\n-14.5\r\n-14.125\r\n",
        '"","x"\n"1",-14.25\n"2",-14.5\n"3",-14.125\n',
        ",0\n0,-14.25\n1,-14.5\n2,-14.125\n",
        "1 -14.25\n2 -14.5\n3 -14.125\n",
        "Runs of 3 May, theta 2\ntheta,2\n\nrun,logL,exact\n1,-14.25,-14.3\n2,-14.5,-14.3\n3,-14.125,-14.3\n",
        "run,estimate\n1,-14.25\nrun,estimate\n2,-14.5\n3,-14.125\nMean,-14.29\n,\n",
        "nll\n14.25\n14.5\n14.125\n",
        "\n".join(map(str, P)),
        "log10_likelihood\n" + "\n".join(str(math.log10(p)) for p in P),
    ],
)
def test_estimates_alone(read, text):
    (replicates,) = read(text)
    assert replicates.logs == pytest.approx(LOGS)
    assert all(map(math.isnan, replicates.standard_errors))


@pytest.mark.parametrize(
    "text",
    [
        "log_likelihood,standard_error\n-14.25,NA\n-14.5,0.2\n-14.125,0.3\n",
        "sep=;\nSE;Estimate\n;-14,25\n0,2;-14,5\n0,3;-14,125\n",
        "# estimate se\n-14.25 nan\n-14.5  0.2\n# more\n-14.125 0.3\n",
        "-14.25\t\n-14.5\t0.2\n-14.125\t0.3\n",
        '"ll" "se"\n"1" -14.25 NA\n"2" -14.5 0.2\n"3" -14.125 0.3\n',
        f"probability,std_err\n{P[0]},\n{P[1]},{0.2 * P[1]}\n{P[2]},{0.3 * P[2]}\n",
        f"p0,relative error\n{P[0]},\n{P[1]},0.2\n{P[2]},0.3\n",
    ],
)
def test_estimates_with_standard_errors(read, text):
    (replicates,) = read(text)
    assert replicates.logs == pytest.approx(LOGS)
    assert replicates.standard_errors == pytest.approx([math.nan, 0.2, 0.3], nan_ok=True)


def test_probabilities_below_the_range_of_floats(read):
    assert read("2.5e-400\n0\n")[0].logs == pytest.approx([math.log(2.5) - 400 * math.log(10), -math.inf])


def test_methods_are_read_apart(read):
    first, second = read(
        "method,samples,ll,seconds\na,10,-1.5,2\nb,20,-3.5,1\nA,1e+01,-2.5,4\nb,20.0,-4.5,1\n"
    )
    assert (first.name, first.samples, first.seconds, list(first.logs)) == ("a", 10, 3, [-1.5, -2.5])
    assert (second.name, second.samples, list(second.logs)) == ("b", 20, [-3.5, -4.5])


def test_options_settle_what_the_file_does_not(read):
    assert list(read("a,b\n1.5,2.5\n1.25,2.25\n", column="B", scale="log")[0].logs) == [2.5, 2.25]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "found no estimates"),
        ("-14.25\n", "at least 2 replicates"),
        ("ll\n-14.2x\n-14.5\n-14.1\n", "line 2: expected a number"),
        ("-14.2x\n-14.5\n-14.1\n", "line 1: expected a number"),
        ("run,ll\n1,NA\n2,-14.5\n3,-14.1\n", "line 2: the estimate is missing"),
        ("run,ll\n1,\n2,\n", "line 2: the estimate is missing"),
        ("ll\nNaN\n-14.5\n-14.1\n", "line 2: the estimate is missing"),
        ("ll,se\n-14.2,0.1\n-14.5,-0.1\n", "line 3: a standard error cannot be negative"),
        ("ll,se\n-14.2,0.1\n-14,5,0.1\n-14.1,0.1\n", "line 3: this row has more cells"),
        ("a,b\n-14.2,-14.1\n-14.5,-14.3\n", "name one of a, b"),
        ("-14.2,-14.1,-14.0\n-14.5,-14.3,-14.4\n", "add a header"),
        ("14.25\n14.5\n", "--scale"),
    ],
)
def test_errors_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)
