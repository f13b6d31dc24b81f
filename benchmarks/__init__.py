"""Run each as `uv run --group benchmarks python -m benchmarks.NAME`. `docs/benchmarks.md` has the figures."""
