"""The optimiser for large vocabularies, which samples the zeros. See docs/algorithm.md."""
