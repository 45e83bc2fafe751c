"""Genealogies drawn from their distribution given the data."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple, Unpack

import numpy as np

from exactgt.coalescent import Model, SizeOptions
from exactgt.errors import TooLargeError
from exactgt.formats.trees.writing import newick_name
from exactgt.genetree import AnyGenetree, Genetree, Label, checked_tree
from exactgt.genetree.ages import COALESCENT_UNITS
from exactgt.inference.ancestry.parameters import PlausibleModels
from exactgt.inference.ancestry.sampled import draw_histories, require_possible
from exactgt.inference.ancestry.sites import sites_by_edge
from exactgt.inference.clocks import require_dates, with_clock
from exactgt.montecarlo.posterior import WeightedHistories
from exactgt.runtime.choices import checked_count, chosen_seed
from exactgt.runtime.deadline import obeys_max_time
from exactgt.runtime.extras import import_extra
from exactgt.runtime.limits import Limits
from exactgt.simulate.genealogy import Genealogy
from exactgt.simulate.samples import MAX_REPLICATES, Samples

# Resampling is biased by about 1 over the effective size. With four for each draw, few draws share a history.
_LEAST_EFFECTIVE_SIZE, _EFFECTIVE_FOR_EACH_DRAW = 2000, 4


class Mutation(NamedTuple):
    site: Label
    node: int
    """It lies on the branch above this node."""
    age: float
    derived: int
    """The allele that it gave rise to, as the data write it: 1, or in unrooted data perhaps 0."""


@dataclass(frozen=True, repr=False)
class DrawnGenealogy(Genealogy):
    """A genealogy that fits a sample. Its leaves are the sequences, type by type in the sample's order."""

    names: tuple[str, ...]
    """The leaves have the sample's own names, or else 1, ..., n."""
    events: tuple[Mutation, ...]
    """The mutations, in the order of the sample's ``labels``."""
    time_units: str = COALESCENT_UNITS
    """The times are in the unit of a dated sample's own ages."""
    latest_date: float | None = None

    @property
    def dates(self) -> tuple[float, ...] | None:
        """Each node's date as a decimal year, if the sample has calendar dates."""
        return None if self.latest_date is None else tuple(self.latest_date - time for time in self.times)

    @property
    def leaf_names(self) -> tuple[str, ...]:
        return self.names

    def sites_by_branch(self) -> list[list[tuple[Label, float]]]:
        branches: list[list[tuple[Label, float]]] = [[] for _ in self.parents]
        for event in self.events:
            branches[event.node].append((event.site, event.age))
        return branches

    def genetree(self) -> Genetree:
        """The sample with its own names and labels, rooted as this genealogy roots it."""
        older: dict[Label, Label] = {}
        pending = sorted(self.events, key=lambda event: (event.node, event.age))
        youngest: list[Label] = [0] * len(self.parents)
        for node in reversed(range(len(youngest) - 1)):
            youngest[node] = youngest[self.parents[node]]
            for _ in range(self.mutations[node]):
                site = pending.pop().site
                older[site], youngest[node] = youngest[node], site
        tree = Genetree.from_ancestry(older, youngest[: self.n], names=self.names, ages=self.times[: self.n])
        return tree.with_ages(
            tree.ages and replace(tree.ages, unit=self.time_units, latest_date=self.latest_date)
        )

    def newick(self) -> str:
        """The tree with its branch lengths and the leaves' names."""
        return self._newick([newick_name(name, keep_underscores=True) for name in self.names])

    def tskit(self) -> Any:
        """A tree sequence of one tree, with the same nodes, and ``events[i]`` at position i.

        The alleles are "0" and "1" as in the data. Leaves have a ``name`` in their metadata, and sites a
        ``label``.
        """
        tskit = import_extra("tskit", "tskit", "making a tree sequence")
        tables = tskit.TableCollection(max(self.sites, 1))
        tables.time_units = self.time_units
        tables.nodes.metadata_schema = tables.sites.metadata_schema = tskit.MetadataSchema.permissive_json()
        for name, time in zip(self.names, self.times, strict=False):
            tables.nodes.add_row(tskit.NODE_IS_SAMPLE, time, metadata={"name": name})
        for time in self.times[self.n :]:
            tables.nodes.add_row(0, time)
        for child, parent in enumerate(self.parents[:-1]):
            tables.edges.add_row(0, tables.sequence_length, parent, child)
        for position, event in enumerate(self.events):
            tables.sites.add_row(position, str(1 - event.derived), metadata={"label": event.site})
            tables.mutations.add_row(position, event.node, str(event.derived), time=event.age)
        tables.sort()
        return tables.tree_sequence()


@obeys_max_time
def genealogies(
    tree: AnyGenetree,
    model: Any = None,
    *,
    theta: Any = None,
    rate: Any = None,
    clock_rate: Any = None,
    num_replicates: int = 1,
    random_seed: int | None = None,
    max_memory: float | str | None = None,
    max_time: float | str | None = None,
    **sizes: Unpack[SizeOptions],
) -> Samples[DrawnGenealogy]:
    """Draw genealogies of one locus given its data, with times in coalescent units.

    A sample with calendar dates needs ``clock_rate``, or a fit's ``fitted`` model. Its times are in years.

    They are resampled from weighted histories whose effective size is at least 2,000, and four for each
    replicate. If the sampler cannot reach that, it raises ``TooLargeError`` and gives none.

    >>> tree = Genetree.from_paths([(1, 0), (0,)], [2, 1], names=[["a", "b"], ["c"]])
    >>> (genealogy,) = genealogies(tree, theta=1, random_seed=1)
    >>> genealogy.parents, genealogy.names, genealogy.genetree() == tree
    ((3, 3, 4, 4, -1), ('a', 'b', 'c'), True)
    """
    require_dates([checked_tree(tree, any_unit=True)], clock_rate)
    model, seed = Model.of(model, theta=theta, rate=rate, **sizes), chosen_seed(random_seed)
    model = with_clock(model, [tree], clock_rate)
    count = checked_count(num_replicates, "the number of replicates", 1, MAX_REPLICATES)
    limits, names = Limits.of(max_memory, max_time), _leaf_names(tree.reference)
    require_possible(tree, model)
    if tree.n == 1:
        return _numbered(count, lambda _: DrawnGenealogy((-1,), (0.0,), (0,), names, ()), seed)
    effective = max(_LEAST_EFFECTIVE_SIZE, _EFFECTIVE_FOR_EACH_DRAW * count)
    (histories,) = draw_histories(tree, PlausibleModels.only(model), seed, limits, effective=effective)
    summary = histories.summary
    if not summary.reliable or summary.effective_sample_size < effective:
        short = (
            f"the effective sample size is {summary.effective_sample_size:,.0f} and {effective:,} are needed"
        )
        raise TooLargeError(
            f"the sampler cannot draw from this posterior: {short if summary.reliable else summary.doubt}. "
            "Take a subsample, or parameters that fit the data better."
        )
    chosen = np.random.default_rng([seed, 1]).choice(len(histories.weights), count, p=histories.weights)
    return _numbered(count, _GenealogyBuilder(histories.take(chosen), names, seed).build, seed)


def _numbered(count: int, build: Callable[[int], DrawnGenealogy], seed: int) -> Samples[DrawnGenealogy]:
    return Samples([(np.arange(count), np.arange(count + 1))], lambda record: build(int(record[0])), seed)


def _leaf_names(tree: Genetree) -> tuple[str, ...]:
    """A name that stands for several sequences, as in a table of haplotypes, is numbered."""
    names: list[str] = []
    for group, count in zip(tree.names or [()] * len(tree.types), tree.multiplicities, strict=True):
        if not group:
            names += map(str, range(len(names) + 1, len(names) + count + 1))
        elif len(group) == count:
            names += group
        else:
            names += (f"{'|'.join(group)}_{copy}" for copy in range(1, count + 1))
    return tuple(names)


def _leaf_ages(tree: Genetree, names: Sequence[str]) -> list[float]:
    """Each named sequence has its own age. Otherwise a type's sequences go from young to old."""
    if tree.ages is None:
        return [0.0] * tree.n
    if len(set(names)) == tree.n and all(name in tree.ages.by_name for name in names):
        return [tree.ages.by_name[name] for name in names]
    return [age for own in tree.ages.by_type for age, count in own for _ in range(count)]


class _GenealogyBuilder:
    """Gives a history its times, the lineages that each merger takes, and an order of each edge's sites."""

    def __init__(self, histories: WeightedHistories, names: tuple[str, ...], seed: int) -> None:
        self._histories, self._names, self._seed = histories, names, seed
        reference = histories.tree.reference
        self._labels, self._alleles = reference.labels, reference.to_matrix().tolist()
        self._types = np.repeat(range(len(reference.types)), reference.multiplicities).tolist()
        self._edges = np.empty(reference.sites, int)
        for edge, sites in enumerate(sites_by_edge(histories.tree)):
            self._edges[sites] = edge
        self._by_edge = np.argsort(self._edges)
        self._ages = histories.draw_times(np.random.default_rng([seed, 3]))
        self._leaf_ages = _leaf_ages(reference, names)
        self._calendar: dict[str, Any] = {}
        if ages := reference.ages:
            self._ages *= histories.model.time_scale
            self._calendar = {"time_units": ages.unit, "latest_date": ages.latest_date}
        self._rooted = cache(histories.rooted)

    def build(self, row: int) -> DrawnGenealogy:
        histories, rng = self._histories, np.random.default_rng([self._seed, 2, row])
        tree, sizes = self._rooted(histories.roots[row]), histories.sizes[row]
        ages = self._ages[row]
        shuffled = np.empty_like(self._edges)
        shuffled[self._by_edge] = np.lexsort((rng.random(tree.sites), self._edges))
        uniforms = iter(rng.random(2 * tree.n).tolist())

        lineages: list[list[int]] = [[] for _ in tree.parents]
        unsampled = sorted(range(tree.n), key=self._leaf_ages.__getitem__)[::-1]
        parents, times, mutations = [-1] * tree.n, list(self._leaf_ages), [0] * tree.n
        a_type_below, events = list(self._types), {}
        columns = sizes, histories.vertices[row], histories.sites[row], ages
        for size, vertex, place, age in zip(*(column[sizes > 0].tolist() for column in columns), strict=True):
            while unsampled and times[unsampled[-1]] <= age:
                lineages[tree.types[self._types[unsampled[-1]]]].append(unsampled.pop())
            here = lineages[vertex]
            if size == 1:
                node, site = here[0], int(shuffled[place])
                events[site] = Mutation(
                    self._labels[site], node, age, self._alleles[a_type_below[node]][site]
                )
                mutations[node] += 1
                if self._labels[place] == tree.mutations[vertex][0]:
                    lineages[tree.parents[vertex]].append(here.pop())
                continue
            for _ in range(size):
                child = here.pop(int(next(uniforms) * len(here)))
                parents[child] = len(parents)
            here.append(len(parents))
            parents.append(-1)
            times.append(age)
            mutations.append(0)
            a_type_below.append(a_type_below[child])
        in_order = tuple(events[site] for site in range(tree.sites))
        return DrawnGenealogy(
            tuple(parents), tuple(times), tuple(mutations), self._names, in_order, **self._calendar
        )
