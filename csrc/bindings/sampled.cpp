// The sampled fit's steps and its samples of columns. Every large fit takes them, so they are not
// left to numba, which would need over a second to compile them on a user's first run.
#include <pybind11/stl.h>

#include <algorithm>
#include <cmath>

#include "bindings/bindings.h"
#include "simd/kernels.h"
#include "simd/memory.h"

namespace bnglove {
namespace {

using std::int32_t, std::int64_t, std::size_t;

// Gives the data of arrays of a known shape, and keeps any converted copies alive.
class Borrowed {
 public:
  template <class T>
  const T* read(const py::object& owner, const char* name, const Shape& shape) {
    const Array<T> array(owner.attr(name));
    check_shape(name, array, shape);
    kept_.append(array);
    return array.data();
  }

 private:
  py::list kept_;
};

template <class Real>
Real* written(const py::object& given, const char* name, const Shape& shape) {
  require(py::isinstance<Exact<Real>>(given), "an array to be moved has another type or order");
  auto array = given.cast<Exact<Real>>();
  check_shape(name, array, shape);
  return array.mutable_data();
}

StepTuning tuning_of(const py::object& given) {
  const auto get = [&](const char* name) { return given.attr(name).cast<double>(); };
  return {get("momentum"),
          get("longest_step"),
          get("anisotropy"),
          get("least_size"),
          get("largest_size"),
          get("noisy_derivative"),
          get("far_too_short"),
          get("after_far_too_long"),
          get("after_far_too_short"),
          get("toward_one_from_below"),
          get("toward_one_from_above")};
}

// Steps `means`, `variances` and `momentum` in place. Returns the rises, which the step adds to the
// log of each word's total rate, to second order, and the balances: by dimension,
// sum_i m (the likelihood's residual) - E[(u - prior mean)^2] precision.
template <class Real>
py::tuple step_words(const Exact<Real>& means, const py::object& variances,
                     const py::object& momentum, const py::object& pull,
                     const py::object& dimensions, const py::object& tuning, double learning_rate,
                     double largest_variance, const std::string& simd) {
  require(means.ndim() == 2, "the means must be a matrix");
  const size_t V = means.shape(0), D = means.shape(1), stride = round_up(D + 1, kRowPadding);
  Borrowed arrays;
  Buffer<Real> scratch(kStepRows * stride);
  const auto row = [&](StepRow which) { return scratch.data() + which * stride; };
  std::fill_n(row(kIsInUse), D, Real{1});
  std::fill_n(row(kInverseWeights), stride, Real{1});
  std::copy_n(arrays.read<Real>(dimensions, "inverse_weights", {D}), D, row(kInverseWeights));
  std::copy_n(arrays.read<Real>(dimensions, "partner_squares", {D}), D, row(kSquares));
  std::copy_n(arrays.read<Real>(dimensions, "partner_variances", {D}), D, row(kSpreads));

  Exact<double> rises(V);
  const WordSteps<Real> steps{V,
                              D,
                              stride,
                              written<Real>(means, "means", {V, D}),
                              written<Real>(variances, "variances", {V, D}),
                              written<Real>(momentum.attr("velocities"), "velocities", {V, D}),
                              written<Real>(momentum.attr("step_sizes"), "step_sizes", {V}),
                              written<Real>(momentum.attr("derivatives"), "derivatives", {V}),
                              arrays.read<Real>(pull, "by_rates", {V, D}),
                              arrays.read<Real>(pull, "by_counts", {V, D}),
                              arrays.read<Real>(pull, "prior_means", {V, D}),
                              arrays.read<double>(pull, "rate_totals", {V}),
                              arrays.read<double>(pull, "rate_spreads", {V}),
                              arrays.read<double>(pull, "diagonal_rates", {V}),
                              arrays.read<double>(pull, "totals", {V}),
                              arrays.read<double>(pull, "diagonal_counts", {V}),
                              arrays.read<double>(pull, "prior_precisions", {V}),
                              arrays.read<bool>(pull, "is_movable", {V}),
                              tuning_of(tuning),
                              learning_rate,
                              largest_variance,
                              rises.mutable_data(),
                              scratch.data()};
  {
    const py::gil_scoped_release released;
    const auto step_word = kernels_named(simd).pairs<Real>().step_word;
    for (size_t word = 0; word < V; ++word) step_word(steps, word);
  }
  return py::make_tuple(rises, Exact<Real>(D, row(kBalances)));
}

// The cumulative sums of a proposal: `plain` itself for this share, and else tilted by the factors.
void accumulate_proposal(const Array<double>& plain, const Array<double>& factors,
                         double plain_share, Exact<double> ends) {
  const size_t V = plain.size();
  check_shape("factors", factors, {V});
  check_shape("ends", ends, {V});
  const double *const chances = plain.data(), *const tilts = factors.data();
  double* const out = ends.mutable_data();
  const py::gil_scoped_release released;
  double mean = 0, total = 0;
  for (size_t word = 0; word < V; ++word) mean += chances[word] * tilts[word];
  const double scale = (1 - plain_share) / mean;
  for (size_t word = 0; word < V; ++word) {
    out[word] = total += chances[word] * (plain_share + scale * tilts[word]);
  }
}

// Systematic sampling. A tile's columns go from spans[tile][2] on, and spans[tile][3] gets their
// end.
void draw_columns(const Array<double>& cumulative, const Array<double>& n_draws,
                  const Array<double>& starts, Exact<int64_t> spans, Exact<int32_t> columns,
                  Exact<float> weights) {
  const size_t V = cumulative.size(), n_tiles = n_draws.size(), room = columns.size();
  require(V > 0, "there is no column");
  check_shape("starts", starts, {n_tiles});
  check_shape("spans", spans, {n_tiles, 4});
  check_shape("weights", weights, {room});
  const double *const ends = cumulative.data(), *const sizes = n_draws.data();
  const double* const firsts = starts.data();
  int64_t* const edges = spans.mutable_data();
  int32_t* const drawn = columns.mutable_data();
  float* const amounts = weights.mutable_data();
  const py::gil_scoped_release released;
  for (size_t tile = 0; tile < n_tiles; ++tile) {
    const double n = sizes[tile];
    double point = firsts[tile];
    size_t at = edges[4 * tile + 2];
    for (size_t column = 0; column < V && point < n * ends[V - 1]; ++column) {
      // Gallop, then bisect, to the first column that ends past the point.
      const auto falls_short = [&](size_t step) {
        return column + step < V && n * ends[column + step - 1] <= point;
      };
      size_t step = 1;
      for (; falls_short(step); step *= 2) column += step;
      for (step /= 2; step; step /= 2) column += step * falls_short(step);

      require(at < room, "the sample has no room");
      const double probability = ends[column] - (column ? ends[column - 1] : 0);
      drawn[at] = static_cast<int32_t>(column);
      amounts[at++] = static_cast<float>(std::max(1.0, 1 / (n * probability)));
      point += std::max(1.0, std::ceil(n * ends[column] - point));
    }
    edges[4 * tile + 3] = at;
  }
}

}  // namespace

void bind_sampled(py::module_& module) {
  const auto any = py::arg(), exact = py::arg().noconvert();
  module.def("step_words", step_words<float>, exact, any, any, any, any, any, any, any, any);
  module.def("step_words", step_words<double>, exact, any, any, any, any, any, any, any, any);
  module.def("accumulate_proposal", accumulate_proposal, any, any, any, exact);
  module.def("draw_columns", draw_columns, any, any, any, exact, exact, exact);
}

}  // namespace bnglove
