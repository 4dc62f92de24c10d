// The bindings of the deterministic optimiser's passes over the words.
#include "bindings.h"
#include "expected_rates.h"
#include "pieces.h"
#include "secants.h"
#include "word_chart.h"
#include "word_shares.h"

namespace bnglove {
namespace {

using Doubles = Array<double>;

// Runs work(team) without the GIL.
template <class Work>
auto as_pass(std::size_t threads, std::size_t n_numbers, const Work& work) {
  py::gil_scoped_release no_gil;
  Team team(threads_for_pass(threads, n_numbers), raise_pending_signal);
  return work(team);
}

const double* checked(const char* name, const Doubles& array, const Shape& shape) {
  check_shape(name, array, shape);
  return array.data();
}

Shape matrix_shape(const Doubles& array) {
  require(array.ndim() == 2 && array.size() > 0, "expected a matrix that is not empty");
  return {static_cast<std::size_t>(array.shape(0)), static_cast<std::size_t>(array.shape(1))};
}

Doubles as_array(const std::vector<double>& values) {
  return Doubles(values.size(), values.data());
}

GaussianVectors gaussian_vectors(const Doubles& means, const Doubles& variances) {
  const Shape shape = matrix_shape(means);
  return {shape[0], shape[1], means.data(), checked("variances", variances, shape)};
}

py::tuple slopes_of_vectors(const Doubles& means, const Doubles& variances,
                            const Doubles& residual_pulls, const Doubles& rated,
                            const Doubles& growths, const Doubles& drifts,
                            const Doubles& own_counts, const Doubles& intercept_terms,
                            std::size_t threads) {
  const GaussianVectors words = gaussian_vectors(means, variances);
  const std::size_t V = words.n_words, D = words.n_dims;
  const PartnerSums partners{checked("residual_pulls", residual_pulls, {V, D}),
                             checked("rated", rated, {V, 2 * D}), checked("growths", growths, {V}),
                             checked("drifts", drifts, {2 * D})};
  const OwnPairs own{checked("own_counts", own_counts, {V}),
                     checked("intercept_terms", intercept_terms, {V})};

  Doubles own_rates(Shape{V}), mean_slopes(Shape{V, D}), variance_slopes(Shape{V, D});
  const VectorSlopes out{own_rates.mutable_data(), mean_slopes.mutable_data(),
                         variance_slopes.mutable_data()};
  const double value = as_pass(
      threads, V * D, [&](Team& team) { return vector_slopes(words, partners, own, out, team); });
  return py::make_tuple(value, own_rates, mean_slopes, variance_slopes);
}

py::tuple terms_of_variances(const Doubles& means, const Doubles& variances, const Doubles& rated,
                             std::size_t threads) {
  const GaussianVectors words = gaussian_vectors(means, variances);
  check_shape("rated", rated, {words.n_words, 2 * words.n_dims});
  Doubles by_word(Shape{words.n_words});
  double* out = by_word.mutable_data();
  const auto by_column = as_pass(threads, means.size(), [&](Team& team) {
    return variance_terms(words, rated.data(), out, team);
  });
  return py::make_tuple(by_word, as_array(by_column));
}

Doubles shares_of_words(const Doubles& means, const Doubles& variances, const Doubles& weights,
                        const Doubles& levels, const Doubles& slopes, const Doubles& curvatures,
                        const std::string& simd, std::size_t threads) {
  const GaussianVectors words = gaussian_vectors(means, variances);
  const std::size_t K = matrix_shape(slopes)[0], D = words.n_dims;
  const ClusterLogits logits{checked("levels", levels, {K}), checked("slopes", slopes, {K, D}),
                             checked("curvatures", curvatures, {K}),
                             checked("weights", weights, {D})};
  Doubles shares(Shape{K, words.n_words});
  double* out = shares.mutable_data();
  as_pass(threads, shares.size() + means.size(),
          [&](Team& team) { share_out(words, K, logits, out, kernels_named(simd), team); });
  return shares;
}

Doubles tally_of_words(const Doubles& means, const Doubles& variances, const Doubles& shares,
                       const std::string& simd, std::size_t threads) {
  const GaussianVectors words = gaussian_vectors(means, variances);
  const std::size_t K = matrix_shape(shares)[0];
  check_shape("shares", shares, {K, words.n_words});
  return as_array(as_pass(threads, shares.size() + means.size(), [&](Team& team) {
    return tally(words, K, shares.data(), kernels_named(simd), team);
  }));
}

// Keeps the arrays of a WordChart alive. The flat ones may go on past the log odds.
class BoundChart {
 public:
  BoundChart(const Doubles& origin, const Doubles& scales, const Doubles& partners,
             const Doubles& own, const Doubles& anchors, const Doubles& pulls,
             const std::string& simd, std::size_t threads)
      : held_{origin, scales, partners, own, anchors, pulls},
        kernels_(kernels_named(simd)),
        threads_(threads),
        V_(matrix_shape(partners)[0]),
        D_(matrix_shape(partners)[1]),
        size_(std::max<std::size_t>(origin.size(), 2 * V_ * D_)),
        chart_{V_,
               D_,
               checked("origin", origin, {size_}),
               checked("scales", scales, {size_}),
               partners.data(),
               checked("own", own, {V_}),
               checked("anchors", anchors, {V_, D_}),
               checked("pulls", pulls, {V_})} {}

  py::tuple words(const Doubles& displacement, const Doubles& shift,
                  const Doubles& rotation) const {
    const ChartPoint at = point(displacement, shift, rotation);
    Doubles means(Shape{V_, D_}), variances(Shape{V_, D_}), falls(Shape{V_});
    const ChartedWords out{means.mutable_data(), variances.mutable_data(), falls.mutable_data()};
    const auto sums = as_pass(
        threads_, size_, [&](Team& team) { return chart_words(chart_, at, out, kernels_, team); });
    return py::make_tuple(means, variances, falls, as_array(sums));
  }

  py::tuple gradient(const Doubles& displacement, const Doubles& shift, const Doubles& rotation,
                     const Doubles& variances, const Doubles& mean_slopes,
                     const Doubles& variance_slopes, const Doubles& fall_slopes,
                     const Doubles& weights, const Doubles& precision, const Doubles& tilt) const {
    const ChartPoint at = point(displacement, shift, rotation);
    const ChartSlopes slopes{checked("variances", variances, {V_, D_}),
                             checked("mean_slopes", mean_slopes, {V_, D_}),
                             checked("variance_slopes", variance_slopes, {V_, D_}),
                             checked("fall_slopes", fall_slopes, {V_}),
                             checked("weights", weights, {D_}),
                             checked("precision", precision, {D_, D_}),
                             checked("tilt", tilt, {size_})};
    Doubles flat(Shape{size_});
    double* out = flat.mutable_data();
    const auto sums = as_pass(threads_, size_, [&](Team& team) {
      return chart_gradient(chart_, at, slopes, out, kernels_, team);
    });
    return py::make_tuple(flat, as_array(sums));
  }

 private:
  ChartPoint point(const Doubles& displacement, const Doubles& shift,
                   const Doubles& rotation) const {
    return {checked("displacement", displacement, {size_}), checked("shift", shift, {D_}),
            checked("rotation", rotation, {D_, D_})};
  }

  std::vector<Doubles> held_;
  const Kernels& kernels_;
  std::size_t threads_, V_, D_, size_;
  WordChart chart_;
};

class BoundSecants {
 public:
  BoundSecants(std::size_t size, std::size_t threads) : secants_(size), threads_(threads) {}

  void aim(const Doubles& gradient) {
    const double* slopes = flat(gradient);
    as_pass(threads_, secants_.size(), [&](Team& team) { secants_.aim(slopes, team); });
  }

  double slope(const Doubles& gradient) const {
    const double* slopes = flat(gradient);
    return as_pass(threads_, secants_.size(),
                   [&](Team& team) { return secants_.slope(slopes, team); });
  }

  Doubles reach(double length) const {
    Doubles position(Shape{secants_.size()});
    double* out = position.mutable_data();
    as_pass(threads_, secants_.size(), [&](Team& team) { secants_.reach(length, out, team); });
    return position;
  }

  void advance(double length, const Doubles& before, const Doubles& after) {
    const double *first = flat(before), *second = flat(after);
    as_pass(threads_, secants_.size(),
            [&](Team& team) { secants_.advance(length, first, second, team); });
  }

  Doubles position() const { return Doubles(secants_.size(), secants_.position()); }

  void forget() { secants_.forget(); }

 private:
  const double* flat(const Doubles& gradient) const {
    return checked("gradient", gradient, {secants_.size()});
  }

  Secants secants_;
  std::size_t threads_;
};

}  // namespace

void bind_search(py::module_& module) {
  module.def("vector_slopes", slopes_of_vectors);
  module.def("variance_terms", terms_of_variances);
  module.def("share_out", shares_of_words);
  module.def("tally", tally_of_words);
  py::class_<BoundChart>(module, "WordChart")
      .def(py::init<const Doubles&, const Doubles&, const Doubles&, const Doubles&, const Doubles&,
                    const Doubles&, const std::string&, std::size_t>())
      .def("words", &BoundChart::words)
      .def("gradient", &BoundChart::gradient);
  py::class_<BoundSecants>(module, "Secants")
      .def(py::init<std::size_t, std::size_t>())
      .def("position", &BoundSecants::position)
      .def("aim", &BoundSecants::aim)
      .def("slope", &BoundSecants::slope)
      .def("reach", &BoundSecants::reach)
      .def("advance", &BoundSecants::advance)
      .def("forget", &BoundSecants::forget);
}

}  // namespace bnglove
