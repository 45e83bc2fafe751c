"""The Markov samplers on the paper's own states, with every move listed."""

import random
from collections import Counter
from functools import cache
from math import comb, log, prod


class Chain:
    """A state is a set of (sequence, count), and a sequence is the set of its mutations."""

    def __init__(self, tree, merger_rate, r, *, as_printed=False):
        self.rooted = not hasattr(tree, "rootings")
        paths = (tree if self.rooted else tree.reference).paths
        self.start = frozenset(
            zip((frozenset(path[:-1]) for path in paths), tree.multiplicities, strict=True)
        )
        self.merger_rate, self.r, self.as_printed = merger_rate, r, as_printed
        self.moves, self.moment = cache(self._moves), cache(self._moment)

    def _moves(self, state):
        """(coefficient in (17) or (23), Stephens-Donnelly share, next state) for each possible move."""
        counts, r = Counter(dict(state)), self.r
        n = counts.total()
        rate = {k: float(self.merger_rate(n, k)) for k in range(2, n + 1)}
        r_n = n * r + sum(comb(n, k) * rate[k] for k in rate)
        theta = 2 * r / float(self.merger_rate(2, 2))
        moves = []
        for sequence, count in state:
            sizes = {
                k: comb(n, k) * rate[k] * prod(1 + theta / m for m in range(n - k + 1, n))
                for k in range(2, count + 1)
                if rate[k]
            }
            for k, size in sizes.items():
                coefficient = (
                    comb(count if self.as_printed else n, k) * rate[k] * (count - k + 1) / (n - k + 1)
                )
                after = counts - Counter({sequence: k - 1})
                moves.append(
                    (coefficient / r_n, count * size / sum(sizes.values()), frozenset(after.items()))
                )
            if count == 1 and (site := self._removable_site(sequence, counts)):
                older = sequence ^ {site}
                after = counts - Counter([sequence]) + Counter([older])
                moves.append((r * after[older] / r_n, 1, frozenset(after.items())))
        return moves

    def _removable_site(self, sequence, counts):
        """A site at which this sequence alone has its allele, which must be the derived one if rooted."""
        others = [other for other in counts if other != sequence]
        private = sequence - frozenset().union(*others)
        if not self.rooted and others:
            private |= frozenset.intersection(*others) - sequence
        return min(private, default=None)

    def _moment(self, method, power, state):
        """The expected power of the weight."""
        if sum(count for _, count in state) == 1:
            return 1
        moves = [(c, c if method == "griffiths-tavare" else share, to) for c, share, to in self.moves(state)]
        total = sum(share for _, share, _ in moves)
        return sum(
            c**power * (total / share) ** (power - 1) * self.moment(method, power, to)
            for c, share, to in moves
        )

    def relative_variance(self, method):
        return self.moment(method, 2, self.start) / self.moment(method, 1, self.start) ** 2 - 1

    def log_estimate(self, samples, seed):
        """Corollary 2: the mean over runs of the product of f."""
        generator, total = random.Random(seed), 0
        for _ in range(samples):
            state, weight = self.start, 1
            while moves := self.moves(state):
                coefficients = [move[0] for move in moves]
                weight *= sum(coefficients)
                state = generator.choices(moves, coefficients)[0][2]
            total += weight
        return log(total / samples)
