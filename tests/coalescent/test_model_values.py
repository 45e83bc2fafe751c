from fractions import Fraction

import pytest

import exactgt as gt
from exactgt.coalescent.parsing import split_models


@pytest.mark.parametrize(
    ("text", "free", "values", "filled"),
    [
        ("kingman+growth", ["growth"], [2], "kingman+growth:2"),
        ("Beta + growth:fit", ["alpha", "growth"], [1.5, 0], "beta:1.5+growth:0"),
        ("0.5*kingman+dirac+epochs:1:2", ["psi"], [0.3], "0.5*kingman+dirac:0.3+epochs:1:2"),
        ("beta+2*beta", ["alpha", "alpha2"], [1, 1.5], "beta:1+2*beta:1.5"),
        ("durrett-schweinsberg", ["sweeps"], [0.25], "durrett-schweinsberg:0.75,0.5"),
        ("eldon-wakeley:1,2", ["psi"], [0.5], "kingman+2*dirac:0.5"),
    ],
)
def test_free_parameters_are_named_and_can_be_filled(text, free, values, filled):
    template = gt.Model.template(text)
    assert list(template.free) == [*free, "theta"]
    model = template.replace(theta=3, **dict(zip(free, values, strict=True)))
    assert (model.name, model.rate, model.free) == (filled, Fraction(3, 2), {})
    assert gt.Model.of(model.name, theta=3).fingerprint(6) == model.fingerprint(6)


def test_a_fingerprint_follows_the_rates_and_not_the_name():
    half, third = (gt.RateFunction(lambda n, k, m=m: Fraction(k == 2, m)) for m in (2, 3))
    models = [gt.Model.of(measure, theta=1) for measure in (half, "0.5*kingman", third)]
    models += [gt.Model.of(half, theta=2), *(gt.Model.of(half, theta=1, growth=g) for g in (1, 2))]
    prints = [model.fingerprint(5) for model in models]
    assert prints[0] == prints[1] and len(set(prints)) == 5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("beta", "alpha has no value"),
        ("eldon-wakeley", "psi has no value"),
        ("growth:1+epochs:1:2", "more than one size history"),
        ("kingman+2*growth:1", "takes no weight"),
    ],
)
def test_incomplete_models_are_refused(text, cause):
    with pytest.raises(gt.InputError, match=cause):
        gt.Model.of(text, theta=1)


def test_an_unknown_parameter_is_named():
    with pytest.raises(gt.InputError, match="no parameter alpha; it has theta"):
        gt.Model.template().replace(alpha=1)


def test_lists_of_models():
    assert split_models("growth:1,1e+2,beta:1,2,kingman+epochs:1:2,3:4") == [
        *("growth:1", "growth:1e+2", "beta:1", "beta:2", "kingman+epochs:1:2,3:4")
    ]
