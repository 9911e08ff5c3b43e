"""Searches for a serial order of concurrent calls, by Wing and Gong's method with a memo."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Call:
    """With no `answer`, it took effect at any time after `sent`, or never."""

    request: tuple
    answer: tuple | None
    sent: float
    answered: float = math.inf


def first_unexplained(calls, state, step):
    """None if an order that respects real time explains every answer; or the call where all fail.

    `step(state, request)` gives each (answer, next state) that the model allows.
    """
    known = sorted((call for call in calls if call.answer), key=lambda call: call.answered)
    unknown = frozenset(call for call in calls if not call.answer)
    # The calls before `first` are all in the order, and so are those in `early`.
    stack, furthest = [(0, frozenset(), unknown, state)], 0
    seen = {}
    while stack:
        first, early, unused, state = stack.pop()
        while first in early:
            first, early = first + 1, early - {first}
        if first == len(known):
            return None
        # Having more calls of unknown outcome in hand can only explain more.
        others = seen.setdefault((first, early, state), [])
        if any(unused <= other for other in others):
            continue
        others.append(unused)
        furthest, limit = max(furthest, first), known[first].answered
        for call in (call for call in unused if call.sent < limit):
            afters = {after for _, after in step(state, call.request)} - {state}
            stack += [(first, early, unused - {call}, after) for after in afters]
        for index in reversed(range(first, len(known))):
            if known[index].sent < limit and index not in early:
                stack += [
                    (first, early | {index}, unused, after)
                    for answer, after in step(state, known[index].request)
                    if answer == known[index].answer
                ]
    return known[furthest]
