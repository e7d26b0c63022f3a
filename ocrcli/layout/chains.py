"""Reading order from PP-DocLayoutV4's links between regions, with the results of its makers' method."""

import numpy as np


def ranks_from_links(precedes: np.ndarray, leads_to: np.ndarray) -> np.ndarray:
    """Return each region's place in the reading order.

    Both arrays have a logit for each pair: that the row's region is read at some time before the column's,
    and that it is read just before it. The second makes chains, which stay whole. The first orders the
    chains, and the branches of one that forks.
    """
    links = _without_cycles(leads_to.clip(0)) > 0
    votes = (1 + np.tanh(precedes / 2)) / 2  # the sigmoid, with no overflow
    np.fill_diagonal(votes, 0)
    chains = np.arange(len(links))  # for each region, the first that it is linked with in any way
    for pair in np.argwhere(links):
        first, second = sorted(chains[pair])
        chains[chains == second] = first
    lateness, waits_for = votes.sum(axis=0), links.sum(axis=0)
    members = [np.flatnonzero(chains == first) for first in np.unique(chains)]
    order = []
    for chain in sorted(members, key=lambda chain: lateness[chain].mean()):
        for _ in chain:
            free = chain[waits_for[chain] == 0]
            order.append(best := free[votes[free[:, None], free].sum(axis=1).argmax()])
            waits_for -= links[best]
            waits_for[best] = -1
    return np.argsort(order)


def _without_cycles(strengths: np.ndarray) -> np.ndarray:
    """Walk the links depth first, and set to zero the weakest of each cycle as it is met."""
    is_open = np.ones(len(strengths), bool)  # it may yet lead into a cycle
    for start in range(len(strengths)):
        path = [start]
        while path:
            ahead = np.flatnonzero(strengths[path[-1]] * is_open)
            if not len(ahead):
                is_open[path.pop()] = False
            elif (following := int(ahead[0])) not in path:
                path.append(following)
            else:
                entry = path.index(following)
                sources, targets = path[entry:], [*path[entry + 1 :], following]
                weakest = strengths[sources, targets].argmin()
                strengths[sources[weakest], targets[weakest]] = 0
                del path[entry + weakest + 1 :]
    return strengths
