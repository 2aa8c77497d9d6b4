"""Runs in Dask's environment: converts a folder twice on two worker processes, and tells how."""

import json
import sys
from collections import Counter

from dask.distributed import Client, LocalCluster, get_task_stream

from dragoman.bulk import convert_files

if __name__ == "__main__":
    folder, output, target = sys.argv[1:]
    runs = []
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        for _ in range(2):
            with get_task_stream() as tasks:
                executor = client.get_executor(pure=False)
                batch = convert_files(folder, output, target=target, executor=executor)
            workers = Counter(task["worker"] for task in tasks.data)
            runs.append(batch.to_json() | {"tasks": list(workers.values())})
    json.dump(runs, sys.stdout)
