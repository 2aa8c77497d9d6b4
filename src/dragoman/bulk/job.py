"""Converting one file of many. A job and its outcome can be sent to another process."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, TypeAlias

import dragoman
from dragoman import api, catalog
from dragoman.agents.store import SessionRef
from dragoman.errors import DragomanError, InputError, RefusedError
from dragoman.files import make_private_folder, mode_of, write_whole
from dragoman.formats import codec_for, codec_of, detect
from dragoman.ir import json
from dragoman.ir.extensions import Frozen
from dragoman.lowering.lowering import Lowering
from dragoman.lowering.policy import DegradePolicy
from dragoman.lowering.report import TranslationReport
from dragoman.redaction import prepare
from dragoman.redaction.user_patterns import user_patterns
from dragoman.wire.source import Source

Status: TypeAlias = Literal["converted", "skipped", "ignored", "failed"]


class Outcome(Frozen, frozen=True):
    """What became of one file.

    It is `skipped` if an earlier run converted it, and `ignored` if it is a sidecar file in no
    format that dragoman reads.
    """

    input: str
    output: str
    status: Status
    error: str | None = None
    report: TranslationReport | None = None


class Options(Frozen, frozen=True):
    """How each file of a run is converted."""

    target: str
    source: str | None
    policy: DegradePolicy
    model: str | None
    redact: bool | None
    redact_patterns: tuple[str, ...]
    provider: str | None = None

    def fingerprint(self) -> str:
        """A text that changes whenever the same input might give another output."""
        policy = (self.policy.limit, sorted(self.policy.named))
        patterns = [each.pattern for each in user_patterns(self.redact_patterns)]
        masking = (self.redact, patterns)
        model = (self.model, self.provider)
        facts = (dragoman.__version__, self.target, self.source, policy, model, masking)
        return json.encode_text(facts)


class Job(Frozen, frozen=True):
    """One file to convert. A sidecar lies in the folder that a session has beside its file.

    With a `session`, that is read from its agent's store, and `input` only names it.
    """

    input: str
    output: str
    is_sidecar: bool = False
    overwrite: bool = False
    session: SessionRef | None = None

    def outcome(
        self, status: Status, error: str | None = None, report: TranslationReport | None = None
    ) -> Outcome:
        return Outcome(self.input, self.output, status, error, report)


def run_job(job: Job, options: Options) -> Outcome:
    """Converts one file. Any error becomes a failed outcome, so that the run goes on."""
    try:
        return _convert(job, options)
    except DragomanError as error:
        return job.outcome("failed", str(error))
    except OSError as error:
        return job.outcome("failed", f"{error.filename or job.input}: {error.strerror or error}")
    except RecursionError:
        return job.outcome("failed", "the input is nested too deeply")
    except Exception as error:
        return job.outcome("failed", repr(error))


def _convert(job: Job, options: Options) -> Outcome:
    codec = codec_for(options.target)
    lowering = Lowering(
        codec.target, options.policy, model=options.model, provider=options.provider
    )
    with _open(job) as source:
        if job.is_sidecar and not _is_recognised(source):
            return job.outcome("ignored")
        value = codec_of(source, job.session.tool if job.session else options.source).read(source)
        value, codec = prepare(
            value, codec, lowering, redact=options.redact, patterns=options.redact_patterns
        )
        chunks = api.write(value, codec, lowering)
        if job.overwrite or not os.path.lexists(job.output):
            make_private_folder(Path(job.output).parent)
            write_whole(job.output, chunks, mode_of(source.path), overwrite=job.overwrite)
            return job.outcome("converted", report=lowering.report)
        if _has_content(job.output, chunks):
            return job.outcome("skipped")
    raise RefusedError(f"{job.output} exists already; pass --force to overwrite it")


def _open(job: Job) -> Source:
    if job.session is None:
        return Source.open(job.input)
    source = catalog.open_stored(job.session)
    source.path = source.path or job.session.path  # A database, which has its sub-agents too.
    return source


def _is_recognised(source: Source) -> bool:
    try:
        detect(source)
    except InputError:
        return False
    return True


def _has_content(path: str, chunks: Iterable[bytes]) -> bool:
    """Whether the file has exactly these bytes. An interrupted run may not have recorded it."""
    with open(path, "rb") as file:
        return all(file.read(len(chunk)) == chunk for chunk in chunks) and not file.read(1)
