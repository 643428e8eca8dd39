"""`monitor run`: the state folder, the source and the worker, held together."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Any

from monitor.config.schema import Config
from monitor.pipeline.pipeline import Pipeline
from monitor.runtime.counters import Counters
from monitor.runtime.live.audit import audit_configs
from monitor.runtime.live.recovery import Recovered, check_key, check_state
from monitor.runtime.live.reload import optional_fields
from monitor.runtime.live.status import Status
from monitor.runtime.live.worker import RunOptions, Worker
from monitor.sources.registry import SOURCES
from monitor.sources.source import Source, SourceContext
from monitor.state.stores import reserved

Serve = Callable[[Status], contextlib.AbstractContextManager[object]]
"""Shows a running monitor's status for as long as the block lasts."""


def run_live(config: Config, options: RunOptions, serve: Serve) -> Counters:
    return _run(config, SOURCES[config.source.kind], options, serve, warm=None)


def run_warm(
    pipeline: Pipeline, open_source: Callable[[Any, SourceContext], Source], options: RunOptions, serve: Serve
) -> Counters:
    """Go on live with a pipeline that has seen history, on another source than the config's."""
    pipeline.end_history()
    return _run(pipeline.config, open_source, options, serve, Recovered(pipeline))


def _run(
    config: Config,
    open_source: Callable[[Any, SourceContext], Source],
    options: RunOptions,
    serve: Serve,
    warm: Recovered | None,
) -> Counters:
    status = Status(config)
    optional = optional_fields(config)
    context = SourceContext(config.fields.columns, optional, options.stop, options.stop_at_end, status.heartbeat)
    context = context._replace(key_fields=config.fields.key_columns)
    if not options.reset_state:
        context = context._replace(check_state=partial(check_state, config))
    source = status.source = open_source(config.source, context)
    with contextlib.ExitStack() as stack:
        if config.state_dir:
            stack.enter_context(reserved(config.state_dir, config.source.state_sharers))
        if not options.reset_state:
            check_key(config)
        audit_configs(status)
        stack.enter_context(serve(status))
        source.run(Worker(source, options, status, warm).consume)
    return status.counters
