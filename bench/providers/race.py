"""Times every contender, and prints each row as a line of JSON."""

import gc
import json
from functools import partial
from itertools import permutations
from statistics import median

from bench.measure import call_cost
from bench.providers.peers import PEERS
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
    """Linear time is a level cost for each message, give or take the processor's caches."""
    calls = {size: partial(ours(source, target), request(source, size)) for size in (2000, 20000)}
    for size, call in calls.items():
        check(call(), size)
    costs = microseconds(calls)
    case = f"{source} → {target}, each of 20,000 messages"
    return case, "µs", costs[20000] / 20000, "each of 2,000", costs[2000] / 2000, 1.5


if __name__ == "__main__":
    gc.freeze()  # Or each collection between batches walks all that the peers imported.
    apis = list(MODELS)
    for pair in permutations(apis, 2):
        for size in (4, 200):
            print(json.dumps(against_peers(*pair, size)), flush=True)
    for pair in zip(apis, [*apis[1:], apis[0]], strict=True):
        print(json.dumps(growth(*pair)), flush=True)
