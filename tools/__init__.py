"""The steps around a render, and the benchmark."""
