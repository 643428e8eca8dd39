"""Quality on public data, and speed as ratios within one run. docs/benchmarks.md has the commands and the figures."""
