"""Times every contender, and prints each row as a line of JSON."""

import gc
import json
from functools import partial
from itertools import permutations
from statistics import median

from bench.measure import call_cost
from bench.providers.peers import PEERS, decode, encode
from bench.providers.requests import MODELS, check, request
from dragoman import convert

ROUNDS = 7


def ours(source, target):
    model = MODELS[target]
    return lambda data: convert(data, source=source, target=target, model=model).data


def microseconds(calls):
    """The median cost of each call. They take turns, so that noise hits all alike."""
    rounds = [{name: call_cost(call, 0.02) for name, call in calls.items()} for _ in range(ROUNDS)]
    return {name: median(costs[name] for costs in rounds) * 1e6 for name in calls}


def against_peers(source, target, messages):
    data = request(source, messages)
    contenders = {name: make(source, target) for name, make in (PEERS | {"ours": ours}).items()}
    calls = {name: partial(each, data) for name, each in contenders.items() if each}
    for call in calls.values():
        check(call(), messages)
    costs = microseconds(calls)
    own, fastest = costs.pop("ours"), min(costs, key=costs.get)
    limit = 0.7 if (source, target) == ("anthropic", "openai-responses") else 0.5
    return f"{source} → {target}, {messages} messages", "µs", own, fastest, costs[fastest], limit


def growth(source, target):
    """What a message costs among 20,000, over what it costs among 2,000. Quadratic time gives 10.

    Memory makes even bare decoding and encoding dearer at that size, so that is the measure.
    """
    contenders = {"ours": ours(source, target), "bare": lambda data: encode(decode(data))}
    bodies = {size: request(source, size) for size in (2000, 20000)}
    calls = {
        (name, size): partial(each, bodies[size])
        for name, each in contenders.items()
        for size in bodies
    }
    for (_, size), call in calls.items():
        check(call(), size)
    costs = microseconds(calls)
    own, bare = (costs[name, 20000] / costs[name, 2000] / 10 for name in contenders)
    case = f"{source} → {target}, growth of a message's cost from 2,000 to 20,000"
    return case, "×", own, "decode and encode", bare, 1.25


if __name__ == "__main__":
    gc.freeze()  # Or each collection between batches walks all that the peers imported.
    apis = list(MODELS)
    for pair in permutations(apis, 2):
        for size in (4, 200):
            print(json.dumps(against_peers(*pair, size)), flush=True)
    for pair in zip(apis, [*apis[1:], apis[0]], strict=True):
        print(json.dumps(growth(*pair)), flush=True)
