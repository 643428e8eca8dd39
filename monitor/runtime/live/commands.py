"""Carries out verdicts and list edits, between two batches."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

from monitor.config.schema import Config
from monitor.errors import InputError, RunError
from monitor.runtime.live.audit import audit
from monitor.runtime.live.inbox import ListEdit, Reply, Unavailable, Verdict
from monitor.runtime.live.list_audit import ListAudit
from monitor.runtime.live.shard import Shard
from monitor.runtime.live.status import Status
from monitor.scoring.rules.lists import watched_lists


def carry_out_commands(shards: Sequence[Shard], status: Status, lists: ListAudit) -> None:
    for command, reply in status.inbox.take_commands():
        if isinstance(command, Verdict):
            _give_verdict(command, reply, shards, status.config)
        else:
            _edit_list(command, reply, shards, lists)


def _give_verdict(verdict: Verdict, reply: Reply, shards: Sequence[Shard], config: Config) -> None:
    shard = next((each for each in shards if each.queue and each.queue.has(verdict.incident)), None)
    try:
        if not shard:
            raise Unavailable("the incident has left this worker")
        audit(config, "verdict", incident=verdict.incident, verdict=verdict.verdict, note=verdict.note, by=verdict.by)
        if shard.wal:
            shard.wal.append({"verdict": asdict(verdict)})
    except RunError as error:
        reply(error)
        return
    shard.take_verdict(verdict)
    if shard.wal:
        reply(None)
    else:
        shard.committer.commit_soon(then=partial(reply, None))


def _edit_list(edit: ListEdit, reply: Reply, shards: Sequence[Shard], lists: ListAudit) -> None:
    """The other states, here and in other workers, follow the list's file."""
    try:
        named = watched_lists(shards[0].pipeline.scorer.lists).get(edit.name) if shards else None
        if named is None:
            raise Unavailable("this worker no longer has the list")
        lists.edit(named, edit, shards[0].pipeline.config)
    except (InputError, RunError) as error:
        reply(error)
    except OSError as error:
        reply(RunError(f"cannot write the list {edit.name}: {error.strerror}"))
    else:
        reply(len(named))
