"""A server made of typed functions. It stands behind the bridge, which speaks each revision."""
