"""The mixture with its responsibilities on a PyTorch device."""

from dataclasses import replace
from typing import Any

import numpy as np

from bnglove._utils.arrays import Floats
from bnglove.backends import Device
from bnglove.vi.prior.mixture import Mixture, StatisticsByDimension, kept_clusters
from bnglove.vi.words import WordParameters

_LEAST_LOG_RESPONSIBILITY = -60  # as in csrc/vi/responsibilities.cpp
_WORDS_A_SUM = 4096  # whose products are added up in their own precision


class DeviceMixture:
    """The clusters need only the sufficient statistics, so the CPU fits them."""

    def __init__(self, device: Device, mixture: Mixture) -> None:
        self._device, self._mixture = device, mixture
        self._responsibilities = device.send(mixture.responsibilities)

    @property
    def weights(self) -> Floats:
        """ω."""
        return self._mixture.weights

    def bound(self) -> float:
        """Return the prior's term of the ELBO."""
        mixture, responsibilities = self._mixture, self._responsibilities
        entropy = -responsibilities.xlogy(responsibilities).sum(0).double().sum().item()
        jacobian = -0.5 * responsibilities.shape[1] * np.log(self.weights).sum()
        return float(mixture.cluster_bounds.sum() + mixture.stick.bound + entropy + jacobian)

    def moments_of_words(self) -> tuple[Any, Any]:
        """Return the prior means, (V, D), and precisions, (V,)."""
        centres = self._mixture.clusters.weighted_centres(self.weights)
        sums = self._responsibilities.T @ self._sent(centres)
        return sums[:, :-1] / sums[:, -1:], sums[:, -1]

    def refit(self, means: Any, variances: Any) -> None:
        """Do what `Mixture.refit` does."""
        constants, linear, quadratic = self._mixture.clusters.coefficients()
        squares = means.square() + variances
        logs = self._sent(linear / np.sqrt(self.weights)) @ means.T
        logs -= self._sent(quadratic).outer(squares @ self._sent(1 / self.weights))
        logs += self._sent(constants + self._mixture.stick.log_weights)[:, None]
        responsibilities = (logs - logs.amax(0)).clamp_(min=_LEAST_LOG_RESPONSIBILITY).softmax(0)

        kept = kept_clusters(responsibilities.sum(1).cpu().numpy())
        responsibilities = responsibilities[self._device.send(kept)]
        self._responsibilities = responsibilities / responsibilities.sum(0)

        ones = means.new_ones((len(means), 1))
        moments = self._device.torch.cat([ones, means, squares], 1).split(_WORDS_A_SUM)
        parts = zip(self._responsibilities.split(_WORDS_A_SUM, 1), moments, strict=True)
        total: Any = sum((weights @ values).double() for weights, values in parts)
        sums = total.cpu().numpy()
        statistics = StatisticsByDimension(sums[:, 0], *np.hsplit(sums[:, 1:], 2))
        statistics = statistics.above_rounding(means.element_size())
        self._mixture = replace(self._mixture, statistics=statistics).reweighted()

    def fetched(self, words: WordParameters) -> Mixture:
        """Return the mixture of the words, which have been brought back."""
        responsibilities = np.ascontiguousarray(self._responsibilities.cpu().numpy())
        threads, hyperparameters = self._mixture.threads, self._mixture.hyperparameters
        return Mixture.in_order(words, self.weights, responsibilities, threads, hyperparameters)

    def _sent(self, array: Floats) -> Any:
        return self._device.send(array).to(self._responsibilities.dtype)
