"""A server that offers every model API in front of any provider.

It only routes requests and moves bytes. Every conversion is the library's.
"""
