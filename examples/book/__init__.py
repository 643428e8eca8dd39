"""The worked examples of 《Python数据分析与挖掘实战》, chapter 5, and of four sets of study notes on it."""

import inspect

from examples.book import anomalies, models, time_series

EXAMPLES = {example.__name__: example for module in (models, time_series, anomalies) for example in module.EXAMPLES}


def needs_files(name: str) -> bool:
    return "folder" in inspect.signature(EXAMPLES[name]).parameters
