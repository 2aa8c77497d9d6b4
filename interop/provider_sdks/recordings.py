import json
from pathlib import Path

APIS = ("anthropic", "openai-chat", "openai-responses", "gemini")


def exchanges(folder, api):
    with open(Path(folder) / f"{api}.jsonl", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def verdict(what, passed, failures):
    for failure in failures[:8]:
        print(str(failure)[:1500])
    print(f"{what}: {passed} passed, {len(failures)} failed")
    return 1 if failures or not passed else 0
