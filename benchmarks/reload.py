"""For how long a reload pauses scoring.

python -m benchmarks.reload [--small]
"""

import sys
import time

from benchmarks.printing import show
from benchmarks.workloads import CONFIGS, blocks
from monitor.decode.decoder import Decoder
from monitor.pipeline.pipeline import Pipeline
from monitor.pipeline.saved_model import carry_over
from monitor.runtime.configure import load_config
from monitor.sources.tables import TableSource

SCALE = 10 if "--small" in sys.argv else 1


def main() -> None:
    """The copy into a new pipeline. With a state.dir, a checkpoint comes before it."""
    for workload, keys in (("transactions", 100_000 // SCALE), ("metrics", 1000 // SCALE)):
        config = load_config(CONFIGS[workload])
        decoder, pipeline = Decoder(config.fields), Pipeline(config)
        for frame in blocks(workload, 1_000_000 // SCALE, keys):
            for batch in TableSource(frame).batches(decoder.columns):
                pipeline.process(decoder.decode(batch))
        started = time.perf_counter()
        carry_over(pipeline, Pipeline(load_config(CONFIGS[workload] | {"alerts": {"rate": 0.0005}})), keep=None)
        show(f"reload, {workload}, {keys:,} keys", milliseconds=1000 * (time.perf_counter() - started))


if __name__ == "__main__":
    main()
