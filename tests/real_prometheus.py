"""The real Prometheus on loopback, with a past that a test or a benchmark makes up."""

import contextlib
import json
import subprocess

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import requests

from tests.servers import free_address, program, running, wait_for


def backfill(data, series, seconds, values):
    """`values` has a row for each of the `series`, which are named as in a scrape, and a column for each time."""
    names = pa.array(series).take(np.repeat(np.arange(len(series)), len(seconds)))
    numbers = pa.array(np.round(values, 3).ravel()).cast(pa.string())
    times = pa.array([f"{each}\n" for each in seconds]).take(np.tile(np.arange(len(seconds)), len(series)))
    lines = pc.binary_join_element_wise(names, numbers, times, " ")
    text = data.with_suffix(".txt")
    with text.open("wb") as file:
        file.write(lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()])
        file.write(b"# EOF\n")
    importing = program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "--max-block-duration=54h"
    subprocess.run([*importing, text, data], check=True, capture_output=True)
    text.unlink()


@contextlib.contextmanager
def real_prometheus(data, scrape=None):
    """Gives its URL. It scrapes that address each second, and never compacts, which would only take time."""
    jobs = [{"job_name": "app", "honor_labels": True, "static_configs": [{"targets": [scrape]}]}] if scrape else []
    config, address = data.with_suffix(".yml"), free_address()
    config.write_text(json.dumps({"global": {"scrape_interval": "1s"}, "scrape_configs": jobs}))
    flags = [f"--config.file={config}", f"--web.listen-address={address}", f"--storage.tsdb.path={data}"]
    flags += [f"--storage.tsdb.{each}" for each in ("retention.time=10y", "max-block-duration=2h")]
    with running(program("prometheus"), *flags):
        wait_for(lambda: requests.get(f"http://{address}/-/ready", timeout=30).ok)
        yield f"http://{address}"
