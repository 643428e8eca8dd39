"""What drives the pipeline: a live source, or a replay and its backtest."""
