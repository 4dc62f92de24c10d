"""The Bayesian nonparametric Poisson model, and its twin in Stan.

The model is Gotoubun_taiwan's, from the article
「ベイズ推論で単語の次元数とクラスタ数を自動推定するGloVe拡張モデルを作ってみた」,
https://qiita.com/Gotoubun_taiwan/items/666523ef087ce798af48
"""

from bnglove.model.density import Model
from bnglove.model.hyperparameters import Hyperparameters
from bnglove.model.simulation import Simulation, simulate
from bnglove.model.stan import StanModel

__all__ = ["Hyperparameters", "Model", "Simulation", "StanModel", "simulate"]
