"""What the servers on both generations of the SDK offer, as wire JSON."""

URI = "test://note"
TOOLS = [
    {"name": name, "inputSchema": {"type": "object"}}
    for name in (
        "echo",
        "rich",
        "count",
        "hang",
        "cancelled",
        "sample",
        "elicit",
        "roots",
        "change",
    )
]
RESOURCES = [{"uri": URI, "name": "note"}]
PROMPTS = [{"name": "greet", "arguments": [{"name": "who"}]}]
AUDIO = {"type": "audio", "data": "UklGRg==", "mimeType": "audio/wav"}
LINK = {"type": "resource_link", "uri": URI, "name": "note"}
SAMPLE = {
    "messages": [{"role": "user", "content": {"type": "text", "text": "2+2?"}}],
    "maxTokens": 9,
}
FORM = {
    "message": "Who are you?",
    "requestedSchema": {"type": "object", "properties": {"name": {"type": "string"}}},
}
UVICORN = {"lifespan": "off", "log_level": "warning", "timeout_graceful_shutdown": 1}


def text(value):
    return {"type": "text", "text": str(value)}


def greeting(arguments):
    return {"messages": [{"role": "user", "content": text(f"Hello, {arguments['who']}")}]}
