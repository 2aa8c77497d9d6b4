"""Times every contender, and prints each row as a line of JSON."""

import gc
import json
from functools import partial
from itertools import permutations
from statistics import median

from bench.measure import call_cost
from bench.providers.peers import PEERS, decode, encode, rosetta_response, rosetta_stream
from bench.providers.replies import check_reply, stream
from bench.providers.requests import BULKY_SHAPES, MODELS, SHAPES, check, request
from dragoman import assemble, convert, convert_stream, lower

ROUNDS = 11


def ours(source, target):
    model = MODELS[target]
    return lambda data: convert(data, source=source, target=target, model=model).data


def bare_json(data):
    return encode(decode(data))


def microseconds(calls):
    """The median cost of each call. They take turns, so that noise hits all alike."""
    rounds = [{name: call_cost(call, 0.02) for name, call in calls.items()} for _ in range(ROUNDS)]
    return {name: median(costs[name] for costs in rounds) * 1e6 for name in calls}


def raced(case, contenders, given, verify, limit=0.5):
    """The row of "ours" against the fastest of the others, each checked first."""
    calls = {name: partial(each, given) for name, each in contenders.items() if each}
    for call in calls.values():
        verify(call())
    costs = microseconds(calls)
    own, fastest = costs.pop("ours"), min(costs, key=costs.get)
    return case, "µs", own, fastest, costs[fastest], limit


def requests(source, target, name, *shape):
    contenders = {name: make(source, target) for name, make in (PEERS | {"ours": ours}).items()}
    limit = 0.7 if (source, target) == ("anthropic", "openai-responses") else 0.5
    given, case = request(source, *shape), f"{source} → {target}, {name}"
    return raced(case, contenders, given, lambda output: check(output, *shape), limit)


def bulky_requests(source, target, name, *shape):
    contenders = {"ours": ours(source, target), "decode and encode": bare_json}
    given, case = request(source, *shape), f"{source} → {target}, {name}"
    return raced(case, contenders, given, lambda output: check(output, *shape), 1.25)


def responses(source, target):
    contenders = {"ours": ours(source, target), "llm-rosetta": rosetta_response(source, target)}
    given = encode(lower(source, assemble(source, stream(source, 200))).wire)
    return raced(f"{source} → {target}, a response", contenders, given, check_reply)


def streams(source, target, deltas):
    def translate(chunks):
        return b"".join(convert_stream(chunks, source=source, target=target, model=MODELS[target]))

    contenders = {"ours": translate, "llm-rosetta": rosetta_stream(source, target)}
    case = f"{source} → {target}, a stream of {deltas:,} deltas"
    limit = 0.5 if deltas >= 1000 else 1
    return raced(case, contenders, stream(source, deltas), check_reply, limit)


def growth(source, target):
    """What a message costs among 20,000, over what it costs among 2,000. Quadratic time gives 10.

    Memory makes even bare decoding and encoding dearer at that size, so that is the measure.
    """
    contenders = {"ours": ours(source, target), "bare": bare_json}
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


def rows():
    apis = list(MODELS)
    pairs, ring = list(permutations(apis, 2)), list(zip([*apis[1:], apis[0]], apis, strict=True))
    yield from (requests(*pair, f"{size} messages", size) for pair in pairs for size in (4, 200))
    yield from (requests(*pair, name, *shape) for name, shape in SHAPES.items() for pair in ring)
    for name, shape in BULKY_SHAPES.items():
        yield from (bulky_requests(*pair, name, *shape) for pair in ring)
    yield from (growth(*pair) for pair in ring)
    yield from (responses(*pair) for pair in ring)
    yield from (streams(*pair, 1000) for pair in pairs)
    yield from (streams(*pair, 20) for pair in ring)


if __name__ == "__main__":
    gc.freeze()  # Or each collection between batches walks all that the peers imported.
    for row in rows():
        print(json.dumps(row), flush=True)
