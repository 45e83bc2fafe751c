"""Metropolis moves on a genealogy, which keep it true to the genetree.

Each proposal changes the genealogy and returns the log of its Hastings ratio times the change in the weight
of the branches' mutations. The caller weighs the mergers, and undoes the change if it is refused.
"""

import math

import numpy as np

from exactgt.montecarlo.clock.genealogy import NONE, PlaceTree, link, log_branch, sort_mergers, unlink, walk
from exactgt.runtime.jit import kernel

JOINS = -1.0
"""In place of a time, this says that a lineage joins a merger and makes no new one."""

# Steps in time are drawn at scales from the whole range down to this log share of it, to suit any edge.
_LOG_SMALLEST_STEP = -3.5


@kernel(_nrt=False)
def _step(rng: np.random.Generator) -> float:
    return (2 * rng.random() - 1) * math.exp(_LOG_SMALLEST_STEP * rng.random() ** 2)


@kernel(_nrt=False)
def propose_time(nodes: np.ndarray, merger: int, rng: np.random.Generator) -> tuple[float, float]:
    """A new time for a merger, between its children and its parent. This changes nothing yet."""
    node, lowest, child = nodes[merger], 0.0, nodes[merger]["first_child"]
    while child != NONE:
        lowest, child = max(lowest, nodes[child]["time"]), nodes[child]["next"]
    old, highest = (
        node["time"] - lowest,
        math.inf if node["parent"] == NONE else nodes[node["parent"]]["time"],
    )
    if node["parent"] == NONE or rng.random() < 0.5:
        log_ratio = 2 * _step(rng)
        time = lowest + old * math.exp(log_ratio)
    else:
        time, log_ratio = lowest + (highest - lowest) * rng.random(), 0.0
    if not lowest < time < highest:
        return time, -math.inf
    child = node["first_child"]
    while child != NONE:
        if nodes[child]["mutations"]:
            below = nodes[child]["time"]
            log_ratio += nodes[child]["mutations"] * math.log((time - below) / (node["time"] - below))
        child = nodes[child]["next"]
    if node["mutations"]:
        log_ratio += node["mutations"] * math.log((highest - time) / (highest - node["time"]))
    return time, log_ratio


@kernel(_nrt=False)
def stretch(nodes: np.ndarray, order: np.ndarray, mergers: int, rng: np.random.Generator) -> float:
    """Multiply the waits before a run of mergers by one factor. The old times are kept as ``saved_time``."""
    first = 0 if rng.random() < 0.5 else int(rng.random() * mergers)
    last = mergers - 1 if rng.random() < 0.3 else first + int(rng.random() ** 2 * (mergers - first))
    log_factor = 2 * _step(rng) / math.sqrt(last - first + 1)
    start, end = nodes[order[first - 1]]["time"] if first else 0.0, nodes[order[last]]["time"]
    log_ratio, gain = log_factor * (last - first + 1), math.expm1(log_factor)
    for node in range(len(nodes)):
        log_ratio -= log_branch(nodes, node)
    for index in range(mergers):
        merger = nodes[order[index]]
        merger["saved_time"] = merger["time"]
        merger["time"] += gain * (min(max(merger["time"], start), end) - start)
    for node in range(len(nodes)):
        log_ratio += log_branch(nodes, node)
    return log_ratio


@kernel(_nrt=False)
def slide_root(
    nodes: np.ndarray, root: int, places: PlaceTree, path: np.ndarray, rng: np.random.Generator
) -> None:
    """Deal the mutations on the two branches of a root out again. No rate changes, so this needs no test."""
    if nodes[root]["size"] == 2:
        one = nodes[nodes[root]["first_child"]]
        other = nodes[one["next"]]
        mutations = one["mutations"] + other["mutations"]
        if mutations:
            near, far = nodes[root]["time"] - one["time"], nodes[root]["time"] - other["time"]
            dealt = 0
            for _ in range(mutations):
                dealt += rng.random() * (near + far) < near
            walk(places, one["place"], other["place"], mutations, path)
            if places.may_be_root[path[dealt]]:
                one["mutations"], other["mutations"], nodes[root]["place"] = (
                    dealt,
                    mutations - dealt,
                    path[dealt],
                )


@kernel(_nrt=False)
def can_regraft(nodes: np.ndarray, lineage: int) -> bool:
    """A lineage cannot move if it is the root or unused, or if its merger is all that marks its place."""
    if nodes[lineage]["parent"] == NONE:
        return False
    parent = nodes[nodes[lineage]["parent"]]
    sibling = nodes[lineage]["next"] if parent["first_child"] == lineage else parent["first_child"]
    is_top = parent["mutations"] > 0 or parent["parent"] == NONE
    return not (parent["size"] == 2 and nodes[sibling]["mutations"] > 0 and is_top)


@kernel(_nrt=False)
def prune(nodes: np.ndarray, order: np.ndarray, mergers: int, lineage: int) -> tuple[int, int, float]:
    """Cut off a lineage. Returns the number of mergers, and the node and time that would undo the cut."""
    parent = nodes[lineage]["parent"]
    unlink(nodes, lineage)
    if nodes[parent]["size"] > 1:
        return mergers, parent, JOINS
    sibling, above = nodes[parent]["first_child"], nodes[parent]["parent"]
    unlink(nodes, sibling)
    unlink(nodes, parent)
    link(nodes, sibling, above)
    nodes[sibling]["mutations"] += nodes[parent]["mutations"]
    nodes[parent]["mutations"] = 0
    index = 0
    while order[index] != parent:
        index += 1
    for later in range(index, mergers - 1):
        order[later] = order[later + 1]
    order[mergers - 1] = parent
    return mergers - 1, sibling, nodes[parent]["time"]


@kernel(_nrt=False)
def graft(
    nodes: np.ndarray, order: np.ndarray, mergers: int, lineage: int, place: int, onto: int, time: float
) -> int:
    """Join a lineage to a merger, or at this time to a node's branch. Returns the number of mergers."""
    if time == JOINS:
        link(nodes, lineage, onto)
        return mergers
    merger, above = order[mergers], nodes[onto]["parent"]
    nodes[merger]["time"], nodes[merger]["place"] = time, place
    if nodes[onto]["place"] == place:  # The new merger lies below any mutations on the branch.
        nodes[merger]["mutations"], nodes[onto]["mutations"] = nodes[onto]["mutations"], 0
    unlink(nodes, onto)
    link(nodes, merger, above)
    link(nodes, onto, merger)
    link(nodes, lineage, merger)
    sort_mergers(nodes, order, mergers + 1)
    return mergers + 1


@kernel(_nrt=False)
def propose_graft(
    nodes: np.ndarray, order: np.ndarray, mergers: int, lineage: int, place: int, old: int, old_time: float,
    usual_time: float, rng: np.random.Generator,
) -> tuple[int, float, float]:  # fmt: skip
    """Where a pruned lineage might go instead of its old node and time. This changes nothing yet.

    It picks one of the later mergers at its place, to join it or to make a pair on a branch just below it. Or
    it picks the branch above the last merger there.
    """
    since, top, later = (
        nodes[lineage]["time"],
        old if nodes[old]["place"] == place else nodes[old]["parent"],
        0,
    )
    while nodes[top]["parent"] != NONE and not nodes[top]["mutations"]:
        top = nodes[top]["parent"]
    for index in range(mergers):
        later += nodes[order[index]]["place"] == place and nodes[order[index]]["time"] > since
    onto, pick, index = top, int(rng.random() * (later + 1)), mergers
    while pick:
        index -= 1
        onto = order[index]
        pick -= nodes[onto]["place"] == place
    time = JOINS
    if index == mergers or rng.random() < 0.5:
        if index < mergers:
            skipped, onto = int(rng.random() * nodes[onto]["size"]), nodes[onto]["first_child"]
            for _ in range(skipped):
                onto = nodes[onto]["next"]
        lowest, share = max(since, nodes[onto]["time"]), rng.random()
        if nodes[onto]["parent"] == NONE:
            time = lowest + (lowest + usual_time) / 2 * share / (1 - share)
        else:
            time = lowest + (nodes[nodes[onto]["parent"]]["time"] - lowest) * share
    gain = _log_gain(nodes, lineage, place, top, onto, time, usual_time)
    return onto, time, gain - _log_gain(nodes, lineage, place, top, old, old_time, usual_time)


@kernel(_nrt=False)
def _log_gain(
    nodes: np.ndarray, lineage: int, place: int, top: int, onto: int, time: float, usual_time: float
) -> float:
    """The log of what a graft does to the weight of the mutations, over the density of proposing it."""
    moved, node = nodes[lineage], nodes[onto]
    at = node["time"] if time == JOINS else time
    log = moved["mutations"] * math.log(at - moved["time"]) if moved["mutations"] else 0.0
    if time == JOINS:
        return log + math.log(2)
    lowest = max(moved["time"], node["time"])
    if node["parent"] == NONE:
        scale = (lowest + usual_time) / 2
        return log + math.log((scale + time - lowest) * (1 + (time - lowest) / scale))
    parent = nodes[node["parent"]]
    if node["mutations"]:
        left = parent["time"] - time if node["place"] == place else time - node["time"]
        log += node["mutations"] * math.log(left / (parent["time"] - node["time"]))
    return log + math.log((parent["time"] - lowest) * (1 if onto == top else 2 * parent["size"]))
