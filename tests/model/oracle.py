"""The model's equations on dense matrices."""

import numpy as np
from scipy import special, stats

from bnglove.model.hyperparameters import PUBLISHED


def pair_sums(counts, offsets, shared, left, right):
    observed = np.triu(counts.matrix.toarray(), 1)
    observed = observed + observed.T
    rates = np.exp(offsets[:, None] + offsets + shared @ shared.T + left @ right.T)
    np.fill_diagonal(rates, 0)
    value = 0.5 * (observed * (shared @ shared.T) - rates).sum()
    return value, rates.sum(axis=1), (observed - rates) @ shared, rates @ right


def stick(breaks):
    return np.append(breaks, 1) * np.append(1, np.cumprod(1 - breaks))


def gamma_prior(values, shape, rate):
    return stats.gamma.logpdf(values, shape, scale=1 / rate).sum()


def stick_prior(breaks, concentration, given):
    if isinstance(given, tuple):
        return (
            gamma_prior(concentration, *given) + stats.beta.logpdf(breaks, 1, concentration).sum()
        )
    return stats.lognorm.logpdf(concentration, 1).sum() + stats.beta.logpdf(breaks, 1, given).sum()


def log_density(counts, dims, clusters, theta, jacobian, hyper=PUBLISHED):
    n_words = len(counts.words)
    lengths = [1, dims - 1, 1, clusters - 1, clusters, clusters * dims, n_words]
    gamma, delta, alpha, v, sigma, mu, b, beta = np.split(theta, np.cumsum(lengths))
    gamma, alpha, sigma = np.exp(gamma), np.exp(alpha), np.exp(sigma)
    delta, v = special.expit(delta), special.expit(v)
    mu, beta = mu.reshape(clusters, dims), beta.reshape(n_words, dims)
    positive, breaks = np.r_[gamma, alpha, sigma], np.r_[delta, v]

    by_cluster = stats.norm.logpdf(beta[:, None], mu, sigma[:, None]).sum(axis=2)
    rates = np.exp(b[:, None] + b + (beta * stick(delta)) @ beta.T)
    return (
        stick_prior(delta, gamma, hyper.dimension_alpha)
        + stick_prior(v, alpha, hyper.group_alpha)
        + gamma_prior(sigma, *hyper.group_sigma)
        + stats.norm.logpdf(mu, 0, hyper.centre_sd).sum()
        + stats.norm.logpdf(b, 0, hyper.intercept_sd).sum()
        + special.logsumexp(by_cluster + np.log(stick(v)), axis=1).sum()
        + np.triu(stats.poisson.logpmf(counts.matrix.toarray(), rates)).sum()
        + jacobian * (np.log(positive).sum() + np.log(breaks * (1 - breaks)).sum())
    )
