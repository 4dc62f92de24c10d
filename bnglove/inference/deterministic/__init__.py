"""The default optimiser: variational inference without sampling. docs/algorithm.md derives it.

It works on u = √ω ⊙ β, in which the likelihood does not depend on ω.
"""
