"""Converting many files, in this process or on an executor. A rerun skips those that are done."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Final, TypeAlias

from msgspec import Struct, field
from msgspec.structs import replace

from dragoman.agents.store import SessionRef
from dragoman.arguments import checked_policy
from dragoman.bulk.job import Job, Options, Outcome, Status, run_job
from dragoman.bulk.journal import Journal, file_stamp
from dragoman.bulk.plan import plan, session_job
from dragoman.files import make_private_folder
from dragoman.formats import codec_for
from dragoman.ir import json
from dragoman.lowering.lowering import DEFAULT_POLICY
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.report import TranslationReport
from dragoman.models import provider_named
from dragoman.redaction import SharingCodec

_MAX_SUBMITTED: Final = 2048
"""How many jobs an executor has at a time, which bounds the memory that their results take."""

StrPath: TypeAlias = str | os.PathLike[str]


class Batch(Struct):
    """The progress and the results of a run.

    `report` has the steps of all its files, and each step's detail names its file.
    """

    total: int
    counts: Counter[Status] = field(default_factory=Counter)
    failures: list[Outcome] = []
    report: TranslationReport = field(default_factory=TranslationReport)

    @property
    def done(self) -> int:
        return self.counts.total()

    def add(self, outcome: Outcome) -> None:
        self.counts[outcome.status] += 1
        if outcome.status == "failed":
            self.failures.append(outcome)
        for step in outcome.report.steps if outcome.report else ():
            detail = f"{outcome.input}: {step.detail}".removesuffix(": ")
            self.report.add(step.rule, step.path, detail, step.target, step.count)

    def to_json(self) -> json.JsonDict:
        failures = [{"input": each.input, "error": each.error} for each in self.failures]
        return {"files": dict(self.counts), "failures": failures, **self.report.to_json()}


def convert_files(
    inputs: StrPath | Iterable[StrPath | SessionRef],
    output: StrPath,
    *,
    target: str,
    source: str | None = None,
    policy: DegradePolicy = DEFAULT_POLICY,
    model: str | None = None,
    provider: str | None = None,
    redact: bool | None = None,
    redact_patterns: Sequence[str] = (),
    overwrite: bool = False,
    executor: Executor | None = None,
    progress: Callable[[Batch, Outcome], None] | None = None,
) -> Batch:
    """Convert files, and the JSON files below folders, into the same layout below `output`.

    A failure is listed and stops nothing else. The workers of `executor` must see the same paths;
    without one, the work is done in this process. `progress` is called after each file.
    """
    codec, root = codec_for(target), os.path.abspath(output)
    suffix = codec.suffix
    if source is not None:
        codec_for(source)
    if provider is not None:
        provider_named(provider)
    options = Options(
        target, source, checked_policy(policy), model, redact, tuple(redact_patterns), provider
    )
    given = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    jobs = plan([each for each in given if not isinstance(each, SessionRef)], root, suffix)
    jobs += [session_job(each, root, suffix) for each in given if isinstance(each, SessionRef)]
    index = None
    if isinstance(codec, SharingCodec):
        from dragoman.bulk.index import PageIndex

        index = PageIndex(jobs, root, codec, options)
        jobs = index.jobs
    make_private_folder(Path(root))
    journal, batch = Journal(root, options.fingerprint()), Batch(len(jobs))
    for outcome in _outcomes(jobs, journal, options, overwrite, executor):
        batch.add(outcome)
        if progress is not None:
            progress(batch, outcome)
    if index is not None:
        index.write()
    return batch


def _outcomes(
    jobs: list[Job], journal: Journal, options: Options, overwrite: bool, executor: Executor | None
) -> Iterator[Outcome]:
    """Skips the jobs that the journal shows to be done, and runs and records the others."""
    # Taken before the work, so that a file which grows meanwhile is converted again next time.
    stamps = {job.input: _stamp_of(job) for job in jobs}
    unfinished = []
    for job in jobs:
        if not overwrite and journal.is_finished(job.output, job.input, stamps[job.input]):
            yield job.outcome("skipped")
        else:
            unfinished.append(
                replace(job, overwrite=overwrite or journal.is_own_output(job.output, job.input))
            )
    # The largest go first, so that no worker is left alone with one at the end.
    unfinished.sort(key=lambda job: stamps[job.input], reverse=True)
    for outcome in _run(unfinished, options, executor):
        if outcome.status in ("converted", "skipped"):
            journal.record(outcome.output, outcome.input, stamps[outcome.input])
        yield outcome


def _stamp_of(job: Job) -> list[int]:
    """A session in a database has no file of its own, but has the time of its last change."""
    return file_stamp(job.input) if job.session is None else [0, int(job.session.modified * 1e6)]


def _run(jobs: list[Job], options: Options, executor: Executor | None) -> Iterator[Outcome]:
    """The outcome of each job, in the order in which they finish."""
    if executor is None:
        yield from (run_job(job, options) for job in jobs)
        return
    waiting = iter(jobs)
    running: dict[Future[Outcome], Job] = {}
    finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
    try:
        for _ in jobs:
            for job in islice(waiting, _MAX_SUBMITTED - len(running)):
                future = _submit(executor, job, options)
                running[future] = job
                future.add_done_callback(finished.put)
            future = finished.get()
            job = running.pop(future)
            try:
                outcome = future.result()
            except Exception as error:
                outcome = job.outcome("failed", f"its worker failed: {error!r}")
            yield outcome
    finally:
        for future in running:
            future.cancel()


def _submit(executor: Executor, job: Job, options: Options) -> Future[Outcome]:
    """Submits a job. An executor that has broken down fails the job, and not the whole run."""
    try:
        return executor.submit(run_job, job, options)
    except BrokenExecutor as error:
        future: Future[Outcome] = Future()
        future.set_exception(error)
        return future
