"""Making a conversation into a request that a model API accepts.

`request.lower_request` is the entry. It has `history` repair the messages, and the modules beside
it fit the tools, the settings and the cache marks. `rpc` does the same for MCP's sampling.
"""
