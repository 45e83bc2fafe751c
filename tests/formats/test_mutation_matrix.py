from fractions import Fraction

import pytest

from exactgt import InputError
from exactgt.formats.mutation_matrix import read_mutation_matrix


def read(tmp_path, text):
    path = tmp_path / "P.csv"
    path.write_bytes(text.encode())
    return read_mutation_matrix(path)


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n0.25,0.75\n",
        "\ufeff0,1\r\n\r\n1/4,3/4\r\n,\r\n",
        "0;1\n0,25;0,75\n",
        "0\t1\n0,25\t0,75",
        "  0.0   1.0\n 2.5E-1  .75  # the second row\n",
        '"0","1"\n"0,25","0,75"\n',
        "0, 1,\n0.25, 0.75,\n",
        "Mutation matrix, version 2\n\nA,G\n0,1\n0.25,0.75\nSource: made up\n",
        ",A,G\nA,0,1\nG,0.25,0.75\n",
        "A,0,1\nG,0.25,0.75\n",
        ",0,1\n0,0,1\n1,0.25,0.75\n",
        '"","V1","V2"\n"1",0,1\n"2",0.25,0.75\n',
        "repeats,10,11\n10,0,1\n11,0.25,0.75\n",
        "10,11\n0,1\n0.25,0.75\n",
        "0,1\n0,1\n0.25,0.75\n",
        "0,0 1,0\n0,25 0,75\n",
        "0,,1\n0.25,,0.75\n",
        ",0,1\n,0.25,0.75\n",
    ],
)
def test_spellings_of_one_matrix(tmp_path, text):
    assert read(tmp_path, text).rows == ((0, 1), (Fraction(1, 4), Fraction(3, 4)))


@pytest.mark.parametrize(
    "text, message",
    [
        ("A,G\n", "no rows of numbers"),
        ("A,G\n\n0,1\n0.25,0.7\n", "line 4: the row sums to 0.95"),
        ("0,1\n0.25,O.75\n", "line 2: .*column 2"),
        ("0,l\n0.25,0.75\n", "line 1: .*column 2"),
        ("0,1,0\n0.5,,0.5\n1,0,0\n", "line 2: .*column 2"),
        ("0,0,1\n0,1,0\n", "square"),
        ("1,0\n0,1\n", "no unique stationary distribution"),
        (",A,G\nG,0,1\nA,0.25,0.75\n", "use one order"),
        (",a,g\nG,0,1\nA,0.25,0.75\n", "use one order"),
        ("2,1\n0,1\n", "line 1: the row sums to 3"),
        ("0,1,2\n1,0,1\n1,1,0\n", "line 1: the row sums to 3"),
        ("0\0,\0001\0", "UTF-8"),
        ("1\n" * 300, "limit"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=f"P.csv.*{message}"):
        read(tmp_path, text)
