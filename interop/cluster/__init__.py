"""Bulk conversion on a real Dask cluster."""

from interop.toolbox import venv


def install():
    return venv("dask", "dask==2026.8.0", "distributed==2026.8.0")
