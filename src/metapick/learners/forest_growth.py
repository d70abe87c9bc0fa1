"""The compiled loop that grows a random forest by the rules of R's randomForest."""

import numpy as np
from numba import njit

# The ranks that occur in a node are bits in words of 62, which visits them in order without a sort.
# The powers of 2 differ modulo 67, so that a table turns the lowest bit into its place.
_WORD = 62
_PLACE_OF_BIT = np.zeros(67, np.int64)
_PLACE_OF_BIT[[2**place % 67 for place in range(_WORD)]] = np.arange(_WORD)


@njit(cache=True, nogil=True, error_model="numpy")
def grow_forest(
    ranks: np.ndarray,
    slots: np.ndarray,
    values: np.ndarray,
    in_bag: np.ndarray,
    n_tried: int,
    node_size: int,
    generator: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Grow a tree on each row of `in_bag`, which counts how often each training row was drawn.

    `ranks` has a row of dense ranks per feature. A row's target is a vector with `values[row]` at
    `slots[row]`; for a class's indicator, the squared error of that vector is the Gini impurity.
    Returns the roots; for each split its feature, the ranks on either side of the cut, and its two children;
    and each leaf's mean target. A negative root or child `c` is leaf `~c`.
    """
    (n_features, n_rows), width, most_leaves = ranks.shape, slots.max() + 1, np.count_nonzero(in_bag)
    roots, splits = np.empty(len(in_bag), np.int32), np.empty((most_leaves, 5), np.int32)
    leaves, n_splits, n_leaves = np.empty((most_leaves, width)), 0, 0
    rows, features, pending = (
        np.empty(n_rows, np.int64),
        np.arange(n_features),
        np.empty((n_rows, 4), np.int64),
    )
    # The last entry of a vector of sums is the number of rows.
    by_rank, total, left = np.zeros((n_rows, width + 1)), np.zeros(width + 1), np.zeros(width + 1)
    present = np.zeros(n_rows // _WORD + 1, np.int64)
    for tree in range(len(in_bag)):
        counts, size = in_bag[tree], 0
        for row in range(n_rows):
            rows[size] = row
            size += counts[row] > 0
        pending[0, 0], pending[0, 1], pending[0, 2], n_pending = 0, size, -1, 1
        while n_pending:
            n_pending -= 1
            start, stop = pending[n_pending, 0], pending[n_pending, 1]
            parent, side = pending[n_pending, 2], pending[n_pending, 3]
            total[:] = 0.0
            mixed = False
            for at in range(start, stop):
                row = rows[at]
                total[slots[row]] += counts[row] * values[row]
                total[width] += counts[row]
                mixed |= (slots[row] != slots[rows[start]]) | (values[row] != values[rows[start]])
            best, chosen, below, above = -1.0, -1, 0, 0
            # A feature that is constant in the node uses up its try.
            for tried in range(n_tried if mixed and (total[width] > node_size or parent < 0) else 0):
                drawn = tried + int(generator.random() * (n_features - tried))
                features[tried], features[drawn] = features[drawn], features[tried]
                feature = features[tried]
                for at in range(start, stop):
                    row = rows[at]
                    rank = ranks[feature, row]
                    by_rank[rank, slots[row]] += counts[row] * values[row]
                    by_rank[rank, width] += counts[row]
                    present[rank // _WORD] |= 1 << (rank % _WORD)
                left[:] = 0.0
                previous = -1
                for word in range(len(present)):
                    bits, present[word] = present[word], 0
                    while bits:
                        rank = word * _WORD + _PLACE_OF_BIT[(bits & -bits) % 67]
                        bits &= bits - 1
                        if previous >= 0:
                            on_left = on_right = 0.0
                            for slot in range(width):
                                on_left += left[slot] ** 2
                                on_right += (total[slot] - left[slot]) ** 2
                            score = on_left / left[width] + on_right / (total[width] - left[width])
                            if score > best:
                                best, chosen, below, above = score, feature, previous, rank
                        for slot in range(width + 1):
                            left[slot] += by_rank[rank, slot]
                            by_rank[rank, slot] = 0.0
                        previous = rank
            if chosen < 0:
                for slot in range(width):
                    leaves[n_leaves, slot] = total[slot] / total[width]
                node, n_leaves = ~n_leaves, n_leaves + 1
            else:
                node, n_splits, middle = n_splits, n_splits + 1, start
                splits[node, 0], splits[node, 1], splits[node, 2] = chosen, below, above
                for at in range(start, stop):
                    row = rows[at]
                    rows[at], rows[middle] = rows[middle], row
                    middle += ranks[chosen, row] <= below
                for child, (first, last) in enumerate(((start, middle), (middle, stop))):
                    pending[n_pending, 0], pending[n_pending, 1] = first, last
                    pending[n_pending, 2], pending[n_pending, 3] = node, child
                    n_pending += 1
            if parent < 0:
                roots[tree] = node
            else:
                splits[parent, 3 + side] = node
    return roots, splits[:n_splits], leaves[:n_leaves]
