"""Speed and memory, as ratios within one run. docs/benchmarks.md has the commands and the figures."""
