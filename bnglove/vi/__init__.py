"""Variational inference. docs/algorithm.md derives it.

`search` raises the ELBO of a `state`: the `words` and their prior, the `mixture`. It starts from
`init`, and changes the model's size by `moves`. The steps in between are taken by a `rule`, which
is `lbfgs` on the exact `likelihood`, or `stochastic` on the sampled one. `advi` is Stan's method.
"""
