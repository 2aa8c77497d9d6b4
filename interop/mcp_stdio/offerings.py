"""What the servers on both generations of the SDK offer, as wire JSON.

The TypeScript servers read the same file.
"""

import json
from pathlib import Path

_SHARED = json.loads(Path(__file__).with_suffix(".json").read_text())
TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in _SHARED["tools"]]
URI, RESOURCES, PROMPTS = _SHARED["uri"], _SHARED["resources"], _SHARED["prompts"]
AUDIO, LINK, SAMPLE, FORM = _SHARED["audio"], _SHARED["link"], _SHARED["sample"], _SHARED["form"]
UVICORN = {"lifespan": "off", "log_level": "warning", "timeout_graceful_shutdown": 1}


def text(value):
    return {"type": "text", "text": str(value)}


def greeting(arguments):
    return {"messages": [{"role": "user", "content": text(f"Hello, {arguments['who']}")}]}
