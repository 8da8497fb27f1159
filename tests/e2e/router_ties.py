"""Where two experts are all but equally likely, rounding decides between them, and either choice is right."""

import contextlib
import itertools

NEAR = 0.01  # In the router's logits, which err about as much as the model's.


@contextlib.contextmanager
def routing(model, swapped):
    """Gives a list that fills with the near ties, each a router's call and a row. At those in `swapped`, the expert
    that lost takes the place of the one that won."""
    ties, calls = [], itertools.count()

    def watch(_, __, output):
        logits, weights, experts = output
        call, chosen = next(calls), experts.shape[1]
        best, order = logits.topk(chosen + 1)
        for row in (best[:, -2] - best[:, -1] < NEAR).nonzero()[:, 0].tolist():
            ties.append((call, row))
            if (call, row) in swapped:
                experts[row, -1] = order[row, -1]
        return logits, weights, experts

    routers = [module for module in model.modules() if type(module).__name__.endswith("TopKRouter")]
    hooks = [router.register_forward_hook(watch) for router in routers]
    try:
        yield ties
    finally:
        for hook in hooks:
            hook.remove()


def with_ties_settled(model, run, errors_of, tolerance, by_row=False):
    """What `run` gives, with near ties going the other way where that brings its errors within tolerance. With
    `by_row`, `run` makes one pass and gives a row for each token, so a tie is judged by its own row alone."""
    swapped, tried = set(), set()
    with routing(model, swapped) as ties:
        best = run()

    def errors_at(tie, result):
        return errors_of(result)[tie[1]] if by_row else errors_of(result)

    def suspects():
        return [tie for tie in ties if tie not in tried and errors_at(tie, best).max() > tolerance]

    # An early swap moves later routers, so the ties are found again after each.
    while untried := suspects():
        tried.add(tie := untried[0])
        with routing(model, swapped | {tie}) as new_ties:
            result = run()
        if errors_at(tie, result).mean() < 0.9 * errors_at(tie, best).mean():
            best, ties, swapped = result, new_ties, swapped | {tie}
    return best
