#include "model/density.h"

#include <algorithm>
#include <cmath>

namespace bnglove {
namespace {

// Keeps 1 / sigma^2 finite, so that a cluster with no responsibility for a word adds 0 and not NaN.
constexpr double kLargestLogPrecision = 600;

// What words add to the terms that all of them share, as views into one run of numbers.
struct WordSums {
  static std::size_t length(const Layout& at) {
    return 1 + at.n_dims + at.n_clusters * (2 + at.n_dims);
  }

  WordSums(double* numbers, const Layout& at)
      : value(numbers),
        weight_gradients(value + 1),
        sizes(weight_gradients + at.n_dims),
        spreads(sizes + at.n_clusters),
        centre_gradient(spreads + at.n_clusters) {}

  double* value;
  double* weight_gradients;  // [D], in log omega
  double* sizes;             // [K], which are the gradients in log pi
  double* spreads;           // [K]
  double* centre_gradient;   // [K][D]
};

class Evaluation {
 public:
  Evaluation(const Layout& layout, const Hyperparameters& priors, const TiledCounts& counts,
             const Kernels& kernels, const double* theta, double* gradient,
             DensityWorkspace& workspace)
      : at_(layout),
        priors_(priors),
        counts_(counts),
        kernels_(kernels),
        theta_(theta),
        gradient_(gradient),
        work_(workspace),
        dimensions_(theta + at_.dimension_stick, at_.n_dims),
        clusters_(theta + at_.cluster_stick, at_.n_clusters) {
    for (std::size_t d = 0; d < at_.n_dims; ++d) {
      root_weights_.push_back(std::exp(0.5 * dimensions_.log_weight(d)));
    }
    for (std::size_t k = 0; k < at_.n_clusters; ++k) {
      const double log_sigma = theta[at_.log_sigmas + k];
      constants_.push_back(clusters_.log_weight(k) - at_.n_dims * (log_sigma + kHalfLog2Pi));
      precisions_.push_back(std::exp(std::min(-2 * log_sigma, kLargestLogPrecision)));
    }
  }

  double run(PairSums& pairs, bool jacobian, Workers& workers) {
    const std::size_t n_panels = ceil_div(at_.n_words, kPanel);
    const std::size_t length = WordSums::length(at_);
    const std::size_t scratch_length = 2 * (at_.n_dims + at_.n_clusters) * kPanel;
    work_.inner.resize(at_.n_words * at_.n_dims);
    work_.rate_totals.resize(at_.n_words);
    work_.panel_sums.assign(n_panels * length, 0.0);
    work_.scratch.resize(workers.size() * scratch_length);

    workers.for_each(n_panels, [this](std::size_t panel, std::size_t) { scale_vectors(panel); });

    // The gradients in u wait in the place of those in beta.
    const PairFactors factors{at_.n_dims,         0,       theta_ + at_.intercepts,
                              work_.inner.data(), nullptr, nullptr};
    const PairOutputs outputs{work_.rate_totals.data(),
                              gradient_ ? gradient_ + at_.vectors : nullptr, nullptr};
    const double pair_value = pairs.evaluate(factors, outputs, workers);

    workers.for_each(n_panels, [&](std::size_t panel, std::size_t worker) {
      const WordSums sums(&work_.panel_sums[panel * length], at_);
      for (std::size_t word = panel * kPanel; word < panel_end(panel); ++word) add_word(word, sums);
      add_mixture(panel, sums, &work_.scratch[worker * scratch_length]);
    });

    double* totals = work_.panel_sums.data();
    for (std::size_t panel = 1; panel < n_panels; ++panel) {
      for (std::size_t n = 0; n < length; ++n) totals[n] += totals[panel * length + n];
    }
    const WordSums sums(totals, at_);
    return pair_value + *sums.value + global_terms(sums, jacobian);
  }

 private:
  std::size_t panel_end(std::size_t panel) const {
    return std::min((panel + 1) * kPanel, at_.n_words);
  }

  void scale_vectors(std::size_t panel) {
    const std::size_t D = at_.n_dims;
    for (std::size_t word = panel * kPanel; word < panel_end(panel); ++word) {
      for (std::size_t d = 0; d < D; ++d) {
        work_.inner[word * D + d] = root_weights_[d] * theta_[at_.vectors + word * D + d];
      }
    }
  }

  // The word's pair with itself, its intercept's terms, and the chain rule through u.
  void add_word(std::size_t word, const WordSums& sums) {
    const std::size_t D = at_.n_dims;
    const double* u = &work_.inner[word * D];
    const double intercept = theta_[at_.intercepts + word];
    const double total = counts_.margins().totals[word];
    const double diagonal_count = counts_.margins().diagonal[word];

    double diagonal_log_rate = 2 * intercept;
    for (std::size_t d = 0; d < D; ++d) diagonal_log_rate += u[d] * u[d];
    const double diagonal_rate = std::exp(diagonal_log_rate);
    const double standard = intercept / priors_.intercept_sd;
    *sums.value += total * intercept + diagonal_count * diagonal_log_rate - diagonal_rate -
                   0.5 * standard * standard - log_intercept_sd_ - kHalfLog2Pi;
    if (!gradient_) return;

    const double diagonal_gradient = 2 * (diagonal_count - diagonal_rate);
    gradient_[at_.intercepts + word] =
        total - work_.rate_totals[word] + diagonal_gradient - standard / priors_.intercept_sd;

    double* gradients = gradient_ + at_.vectors + word * D;
    for (std::size_t d = 0; d < D; ++d) {
      const double gradient_in_u = gradients[d] + diagonal_gradient * u[d];
      sums.weight_gradients[d] += 0.5 * u[d] * gradient_in_u;
      gradients[d] = root_weights_[d] * gradient_in_u;
    }
  }

  void add_mixture(std::size_t panel, const WordSums& sums, double* scratch) {
    const std::size_t D = at_.n_dims;
    const std::size_t n_words = panel_end(panel) - panel * kPanel;
    const std::size_t start = at_.vectors + panel * kPanel * D;
    double* vectors = scratch;
    double* gradients = vectors + D * kPanel;

    // Lanes past the last word repeat it, and no cluster is responsible for them.
    for (std::size_t lane = 0; lane < kPanel; ++lane) {
      const double* vector = theta_ + start + std::min(lane, n_words - 1) * D;
      for (std::size_t d = 0; d < D; ++d) vectors[d * kPanel + lane] = vector[d];
    }
    *sums.value += kernels_.mixture({n_words, D, at_.n_clusters, vectors, theta_ + at_.centres,
                                     constants_.data(), precisions_.data(), gradients + D * kPanel,
                                     gradient_ ? gradients : nullptr, sums.centre_gradient,
                                     sums.sizes, sums.spreads});
    if (!gradient_) return;

    for (std::size_t lane = 0; lane < n_words; ++lane) {
      for (std::size_t d = 0; d < D; ++d) {
        gradient_[start + lane * D + d] += gradients[d * kPanel + lane];
      }
    }
  }

  // The priors of everything in theta that comes before the words, and its gradient.
  double global_terms(const WordSums& sums, bool jacobian) const {
    std::vector<double> gradients(at_.intercepts);
    double value = dimensions_.log_prior(priors_.dimensions, jacobian, sums.weight_gradients,
                                         &gradients[at_.dimension_stick]);
    value +=
        clusters_.log_prior(priors_.clusters, jacobian, sums.sizes, &gradients[at_.cluster_stick]);

    for (std::size_t k = 0; k < at_.n_clusters; ++k) {
      double& derivative = gradients[at_.log_sigmas + k];
      derivative = sums.spreads[k] - at_.n_dims * sums.sizes[k];
      value += priors_.sigma.log_density(theta_[at_.log_sigmas + k], jacobian, derivative);
    }
    const double centre_constant = kHalfLog2Pi + std::log(priors_.centre_sd);
    for (std::size_t n = 0; n < at_.n_clusters * at_.n_dims; ++n) {
      const double standard = theta_[at_.centres + n] / priors_.centre_sd;
      value -= 0.5 * standard * standard + centre_constant;
      gradients[at_.centres + n] = sums.centre_gradient[n] - standard / priors_.centre_sd;
    }

    if (gradient_) std::copy(gradients.begin(), gradients.end(), gradient_);
    return value;
  }

  const Layout& at_;
  const Hyperparameters& priors_;
  const TiledCounts& counts_;
  const Kernels& kernels_;
  const double* theta_;
  double* gradient_;
  DensityWorkspace& work_;
  const double log_intercept_sd_ = std::log(priors_.intercept_sd);
  const Stick dimensions_;
  const Stick clusters_;
  std::vector<double> root_weights_;  // sqrt(omega)
  std::vector<double> constants_;     // log(pi_k / (sqrt(2 pi) sigma_k)^D)
  std::vector<double> precisions_;    // 1 / sigma_k^2
};

}  // namespace

double Density::evaluate(const double* theta, bool jacobian, double* gradient, Workers& workers) {
  auto workspace = spare_.take();
  const double value =
      Evaluation(layout_, hyperparameters_, counts_, kernels_, theta, gradient, *workspace)
          .run(pairs_, jacobian, workers);
  spare_.keep(std::move(workspace));
  return value;
}

}  // namespace bnglove
