#include "secants.h"

#include <vector>

#include "pieces.h"

namespace bnglove {
namespace {

constexpr std::size_t kHistory = 5;
constexpr std::size_t kGrain = 2048;

double dot(const float* x, const float* y, std::size_t n) {
  return sum_of<float>(n, [&](std::size_t k) { return x[k] * y[k]; });
}

}  // namespace

double Secants::turn(float factor, const float* added, float scale, const float* next, Team& team) {
  float* direction = direction_.data();
  const auto work = [=](std::size_t first, std::size_t end, double* product) {
    for (std::size_t k = first; k < end; ++k) {
      direction[k] = scale * (direction[k] + factor * added[k]);
    }
    *product = dot(direction + first, next + first, end - first);
  };
  return summed(team, size(), kGrain, 1, work)[0];
}

// The two-loop recursion, in which each pass also takes the product that the next one needs.
void Secants::aim(const double* gradient, Team& team) {
  const std::size_t n = history_.size();
  const auto start = [&](std::size_t first, std::size_t end, double* product) {
    for (std::size_t k = first; k < end; ++k) direction_[k] = (n ? 1 : 0.5) * gradient[k];
    if (n) *product = dot(&direction_[first], &history_.back().step[first], end - first);
  };
  double product = summed(team, size(), kGrain, 1, start)[0];

  std::vector<double> shares(n);
  for (std::size_t k = n; k-- > 0;) {
    const Secant& secant = history_[k];
    shares[k] = product / secant.product;
    const double scale = k ? 1 : history_.back().product / history_.back().drop_square;
    const float* next = k ? history_[k - 1].step.get() : secant.drop.get();
    product = turn(-shares[k], secant.drop.get(), scale, next, team);
  }
  for (std::size_t k = 0; k < n; ++k) {
    const Secant& secant = history_[k];
    const float* next = k + 1 < n ? history_[k + 1].drop.get() : secant.step.get();
    product = turn(shares[k] - product / secant.product, secant.step.get(), 1, next, team);
  }
}

double Secants::slope(const double* gradient, Team& team) const {
  const auto work = [&](std::size_t first, std::size_t end, double* product) {
    *product = sum_of(end - first,
                      [&](std::size_t k) { return direction_[first + k] * gradient[first + k]; });
  };
  return summed(team, size(), kGrain, 1, work)[0];
}

void Secants::reach(double length, double* out, Team& team) const {
  summed(team, size(), kGrain, 0, [&](std::size_t first, std::size_t end, double*) {
    for (std::size_t k = first; k < end; ++k) out[k] = position_[k] + length * direction_[k];
  });
}

void Secants::advance(double length, const double* before, const double* after, Team& team) {
  std::unique_ptr<float[]> step(new float[size()]), drop(new float[size()]);
  const auto work = [&](std::size_t first, std::size_t end, double* sums) {
    for (std::size_t k = first; k < end; ++k) position_[k] += length * direction_[k];
    for (std::size_t k = first; k < end; ++k) step[k] = length * direction_[k];
    for (std::size_t k = first; k < end; ++k) drop[k] = before[k] - after[k];
    sums[0] = dot(&step[first], &drop[first], end - first);
    sums[1] = dot(&drop[first], &drop[first], end - first);
  };
  const std::vector<double> sums = summed(team, size(), kGrain, 2, work);
  if (!(sums[0] > 1e-10 * sums[1])) return;

  history_.push_back({std::move(step), std::move(drop), sums[0], sums[1]});
  if (history_.size() > kHistory) history_.pop_front();
}

}  // namespace bnglove
