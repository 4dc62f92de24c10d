// The long vectors of L-BFGS: a position, a direction, and the last few steps.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>

#include "memory.h"
#include "team.h"

namespace bnglove {

// Climbs from the origin. Every array has size() numbers. One caller may use it at a time.
class Secants {
 public:
  explicit Secants(std::size_t size) : position_(size), direction_(size) {}

  std::size_t size() const { return position_.size(); }

  const double* position() const { return position_.data(); }

  // Sets the direction to the inverse Hessian that the secants imply, times the gradient.
  void aim(const double* gradient, Team&);

  // direction . gradient
  double slope(const double* gradient, Team&) const;

  // out = position + length direction
  void reach(double length, double* out, Team&) const;

  // Moves there, and remembers the step if the gradient fell along it.
  void advance(double length, const double* before, const double* after, Team&);

  void forget() { history_.clear(); }

 private:
  // float32 is enough to choose a direction.
  struct Secant {
    std::unique_ptr<float[]> step;
    std::unique_ptr<float[]> drop;  // of the gradient
    double product;                 // step . drop
    double drop_square;
  };

  // direction = scale (direction + factor added). Returns direction . next.
  double turn(float factor, const float* added, float scale, const float* next, Team&);

  Buffer<double> position_;
  Buffer<float> direction_;
  std::deque<Secant> history_;
};

}  // namespace bnglove
