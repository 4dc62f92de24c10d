// The priors on positive scalars and on stick-breaking weights, in unconstrained space.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace bnglove {

constexpr double kHalfLog2Pi = 0.9189385332046727;

struct Gamma {
  // log Gamma(exp(x) | shape, rate), plus x for the Jacobian. Adds the derivative to `derivative`.
  double log_density(double x, bool jacobian, double& derivative) const {
    const double power = jacobian ? shape : shape - 1;
    const double decay = rate * std::exp(x);
    derivative += power - decay;
    return log_constant + power * x - decay;
  }

  double shape = 0.001, rate = 0.001;
  double log_constant = shape * std::log(rate) - std::lgamma(shape);
};

// If it is fixed, its place in theta holds a standard normal number that nothing depends on.
struct Concentration {
  Gamma prior;
  double fixed = 0;  // or 0
};

// The defaults are the published ones.
struct Hyperparameters {
  Concentration dimensions, clusters;
  Gamma sigma;
  double centre_sd = 1, intercept_sd = 10;
};

inline double log_sigmoid(double x) {
  return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x)));
}

// n weights from `theta` = (log concentration, n - 1 logits of the breaks x):
// log w_k = log x_k + sum_{l < k} log(1 - x_l), where the last weight has no break of its own.
class Stick {
 public:
  Stick(const double* theta, std::size_t n) : theta_(theta), log_weights_(n) {
    double log_rest = 0;
    for (std::size_t k = 0; k + 1 < n; ++k) {
      log_weights_[k] = log_rest + log_sigmoid(theta[1 + k]);
      log_rest += log_sigmoid(-theta[1 + k]);
    }
    log_weights_[n - 1] = log_rest;
  }

  double log_weight(std::size_t k) const { return log_weights_[k]; }

  // The prior c ~ Gamma, x_k ~ Beta(1, c). Sets `gradient` ([n], laid out like theta) to that
  // of the prior plus the rest of the density, whose gradients in log w are `weight_gradients`
  // ([n]).
  double log_prior(const Concentration& given, bool jacobian, const double* weight_gradients,
                   double* gradient) const {
    const double x = theta_[0], log_concentration = given.fixed ? std::log(given.fixed) : x;
    const double concentration = std::exp(log_concentration);
    const double taken_power = jacobian ? 1 : 0;
    const double left_power = jacobian ? concentration : concentration - 1;

    gradient[0] = given.fixed ? -x - !jacobian : 0;
    double value = given.fixed ? -0.5 * x * x - kHalfLog2Pi - !jacobian * x
                               : given.prior.log_density(x, jacobian, gradient[0]);
    double later_gradients = 0;
    for (std::size_t k = log_weights_.size() - 1; k-- > 0;) {
      const double log_taken = log_sigmoid(theta_[1 + k]);
      const double log_left = log_sigmoid(-theta_[1 + k]);
      later_gradients += weight_gradients[k + 1];
      value += log_concentration + taken_power * log_taken + left_power * log_left;
      if (!given.fixed) gradient[0] += 1 + concentration * log_left;
      gradient[1 + k] = (taken_power + weight_gradients[k]) * std::exp(log_left) -
                        (left_power + later_gradients) * std::exp(log_taken);
    }
    return value;
  }

 private:
  const double* theta_;
  std::vector<double> log_weights_;
};

}  // namespace bnglove
