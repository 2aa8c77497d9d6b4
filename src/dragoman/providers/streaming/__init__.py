"""Streams of the model APIs, with no I/O.

bytes ─framing─▶ events ─Reader─▶ pieces of blocks ─Translator─▶ Writer ─▶ bytes
                            └─▶ the whole response
"""
