import math

import pytest

from exactgt.report import MIXED, SAMPLED, Columns, Report, Result, Value


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (Value(-0.0), "0"),
        (Value(-math.inf), "-inf"),
        (Value(1234.5678, 25, SAMPLED), "1235 ± 25"),
        (Value(0.0012345, 0.0000071, SAMPLED), "0.0012345 ± 0.0000071"),
        (Value(0.0123, None, SAMPLED), "0.012 (not reliable)"),
    ],
)
def test_a_value_shows_the_digits_that_its_error_leaves(value, text):
    assert str(value) == text


def test_a_total_is_no_better_than_its_parts():
    parts = [Value(1), Value(2, 0.3, SAMPLED), Value(3, 0.4, SAMPLED)]
    assert Value.total(parts) == Value(6, 0.5, MIXED)
    assert not Value.total([*parts, Value(0, None, SAMPLED)]).reliable


def test_notes_come_first_in_text_and_in_json():
    class Answer(Result):
        def report(self):
            return Report(["Assumed."], {"x": 1}, [None, Columns(["a", "long"], [[100, 2]])])

    assert str(Answer().report()) == "Note: Assumed.\n\na    long\n100  2"
    assert list(Answer().to_dict().items()) == [("notes", ["Assumed."]), ("x", 1)]
