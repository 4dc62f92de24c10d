"""The model's prior on the words' vectors, a mixture of Gaussians, and its updates."""
