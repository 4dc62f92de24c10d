// The bindings of the variational fit's passes over the words.
#include "bindings/bindings.h"
#include "threads/reduction.h"
#include "vi/expected_likelihood.h"
#include "vi/lbfgs_history.h"
#include "vi/reparameterisation.h"
#include "vi/responsibilities.h"

namespace bnglove {
namespace {

using Doubles = Array<double>;

// Runs work(workers) without the GIL.
template <class Work>
auto as_pass(std::size_t threads, std::size_t n_numbers, const Work& work) {
  py::gil_scoped_release no_gil;
  Workers workers(threads_for_pass(threads, n_numbers), raise_pending_signal);
  return work(workers);
}

const double* checked(const char* name, const Doubles& array, const Shape& shape) {
  check_shape(name, array, shape);
  return array.data();
}

Shape matrix_shape(const py::array& array) {
  require(array.ndim() == 2 && array.size() > 0, "expected a matrix that is not empty");
  return {static_cast<std::size_t>(array.shape(0)), static_cast<std::size_t>(array.shape(1))};
}

Doubles as_array(const std::vector<double>& values) {
  return Doubles(values.size(), values.data());
}

template <class Real>
GaussianVectors<Real> gaussian_vectors(const Array<Real>& means, const Array<Real>& variances) {
  const Shape shape = matrix_shape(means);
  check_shape("variances", variances, shape);
  return {shape[0], shape[1], means.data(), variances.data()};
}

py::tuple gradients_of_vectors(const Doubles& means, const Doubles& variances,
                               const Doubles& residual_sums, const Doubles& rate_weighted,
                               const Doubles& word_factors, const Doubles& column_terms,
                               const Doubles& diagonal_counts, const Doubles& intercept_terms,
                               std::size_t threads) {
  const auto words = gaussian_vectors(means, variances);
  const std::size_t V = words.n_words, D = words.n_dims;
  const PartnerSums partners{checked("residual_sums", residual_sums, {V, D}),
                             checked("rate_weighted", rate_weighted, {V, 2 * D}),
                             checked("word_factors", word_factors, {V}),
                             checked("column_terms", column_terms, {2 * D})};
  const Diagonal diagonal{checked("diagonal_counts", diagonal_counts, {V}),
                          checked("intercept_terms", intercept_terms, {V})};

  Doubles diagonal_rates(Shape{V}), mean_gradients(Shape{V, D}), variance_gradients(Shape{V, D});
  const VectorGradients out{diagonal_rates.mutable_data(), mean_gradients.mutable_data(),
                            variance_gradients.mutable_data()};
  const double value = as_pass(threads, V * D, [&](Workers& workers) {
    return vector_gradients(words, partners, diagonal, out, workers);
  });
  return py::make_tuple(value, diagonal_rates, mean_gradients, variance_gradients);
}

py::tuple terms_of_variances(const Doubles& means, const Doubles& variances,
                             const Doubles& rate_weighted, std::size_t threads) {
  const auto words = gaussian_vectors(means, variances);
  check_shape("rate_weighted", rate_weighted, {words.n_words, 2 * words.n_dims});
  Doubles by_word(Shape{words.n_words});
  double* out = by_word.mutable_data();
  const auto by_column = as_pass(threads, means.size(), [&](Workers& workers) {
    return variance_terms(words, rate_weighted.data(), out, workers);
  });
  return py::make_tuple(by_word, as_array(by_column));
}

template <class Real>
void responsibilities_of_words(const Array<Real>& means, const Array<Real>& variances,
                               const Doubles& weights, const Doubles& constants,
                               const Doubles& linear, const Doubles& quadratic,
                               Exact<Real>& responsibilities, const std::string& simd,
                               std::size_t threads) {
  const auto words = gaussian_vectors(means, variances);
  const std::size_t K = matrix_shape(linear)[0], D = words.n_dims;
  const ClusterLogits logits{
      checked("constants", constants, {K}), checked("linear", linear, {K, D}),
      checked("quadratic", quadratic, {K}), checked("weights", weights, {D})};
  check_shape("responsibilities", responsibilities, {K, words.n_words});
  Real* out = responsibilities.mutable_data();
  as_pass(threads, responsibilities.size() + means.size(), [&](Workers& workers) {
    fill_responsibilities(words, K, logits, out, kernels_named(simd), workers);
  });
}

template <class Real>
void bind_responsibilities(py::module_& module) {
  module.def("fill_responsibilities", responsibilities_of_words<Real>, py::arg("means"),
             py::arg("variances"), py::arg("weights"), py::arg("constants"), py::arg("linear"),
             py::arg("quadratic"), py::arg("out").noconvert(), py::arg("simd"), py::arg("threads"));
}

template <class Real>
Doubles statistics_of_words(const Array<Real>& means, const Array<Real>& variances,
                            const Array<Real>& responsibilities, const std::string& simd,
                            std::size_t threads) {
  const auto words = gaussian_vectors(means, variances);
  const std::size_t K = matrix_shape(responsibilities)[0];
  check_shape("responsibilities", responsibilities, {K, words.n_words});
  return as_array(as_pass(threads, responsibilities.size() + means.size(), [&](Workers& workers) {
    return sufficient_statistics(words, K, responsibilities.data(), kernels_named(simd), workers);
  }));
}

void bind_mixture(py::module_& module) {
  bind_responsibilities<float>(module);
  bind_responsibilities<double>(module);
  module.def("sufficient_statistics", [](const py::array& means, const py::array& variances,
                                         const py::array& responsibilities, const std::string& simd,
                                         std::size_t threads) {
    return py::isinstance<py::array_t<float>>(means)
               ? statistics_of_words<float>(means, variances, responsibilities, simd, threads)
               : statistics_of_words<double>(means, variances, responsibilities, simd, threads);
  });
}

// Keeps the arrays of a Reparameterisation alive. The flat ones may go on past the log odds.
class BoundReparameterisation {
 public:
  BoundReparameterisation(const Doubles& origin, const Doubles& scales, const Doubles& partners,
                          const Doubles& diagonal, const Doubles& prior_means,
                          const Doubles& prior_precisions, const std::string& simd,
                          std::size_t threads)
      : held_{origin, scales, partners, diagonal, prior_means, prior_precisions},
        kernels_(kernels_named(simd)),
        threads_(threads),
        V_(matrix_shape(partners)[0]),
        D_(matrix_shape(partners)[1]),
        size_(std::max<std::size_t>(origin.size(), 2 * V_ * D_)),
        map_{V_,
             D_,
             checked("origin", origin, {size_}),
             checked("scales", scales, {size_}),
             partners.data(),
             checked("diagonal", diagonal, {V_}),
             checked("prior_means", prior_means, {V_, D_}),
             checked("prior_precisions", prior_precisions, {V_})} {}

  py::tuple words(const Doubles& displacement, const Doubles& shift,
                  const Doubles& rotation) const {
    const Displacement at = point(displacement, shift, rotation);
    Doubles means(Shape{V_, D_}), variances(Shape{V_, D_}), corrections(Shape{V_});
    const DisplacedWords out{means.mutable_data(), variances.mutable_data(),
                             corrections.mutable_data()};
    const auto sums = as_pass(threads_, size_, [&](Workers& workers) {
      return displace_words(map_, at, out, kernels_, workers);
    });
    return py::make_tuple(means, variances, corrections, as_array(sums));
  }

  py::tuple gradient(const Doubles& displacement, const Doubles& shift, const Doubles& rotation,
                     const Doubles& variances, const Doubles& mean_gradients,
                     const Doubles& variance_gradients, const Doubles& correction_gradients,
                     const Doubles& weights, const Doubles& precision, const Doubles& tilt) const {
    const Displacement at = point(displacement, shift, rotation);
    const WordGradients gradients{checked("variances", variances, {V_, D_}),
                                  checked("mean_gradients", mean_gradients, {V_, D_}),
                                  checked("variance_gradients", variance_gradients, {V_, D_}),
                                  checked("correction_gradients", correction_gradients, {V_}),
                                  checked("weights", weights, {D_}),
                                  checked("precision", precision, {D_, D_}),
                                  checked("tilt", tilt, {size_})};
    Doubles flat(Shape{size_});
    double* out = flat.mutable_data();
    const auto sums = as_pass(threads_, size_, [&](Workers& workers) {
      return displacement_gradient(map_, at, gradients, out, kernels_, workers);
    });
    return py::make_tuple(flat, as_array(sums));
  }

 private:
  Displacement point(const Doubles& displacement, const Doubles& shift,
                     const Doubles& rotation) const {
    return {checked("displacement", displacement, {size_}), checked("shift", shift, {D_}),
            checked("rotation", rotation, {D_, D_})};
  }

  std::vector<Doubles> held_;
  const Kernels& kernels_;
  std::size_t threads_, V_, D_, size_;
  Reparameterisation map_;
};

class BoundHistory {
 public:
  BoundHistory(std::size_t size, std::size_t threads) : history_(size), threads_(threads) {}

  void choose_direction(const Doubles& gradient) {
    const double* values = flat(gradient);
    as_pass(threads_, history_.size(),
            [&](Workers& workers) { history_.choose_direction(values, workers); });
  }

  double slope(const Doubles& gradient) const {
    const double* values = flat(gradient);
    return as_pass(threads_, history_.size(),
                   [&](Workers& workers) { return history_.slope(values, workers); });
  }

  Doubles trial_point(double length) const {
    Doubles position(Shape{history_.size()});
    double* out = position.mutable_data();
    as_pass(threads_, history_.size(),
            [&](Workers& workers) { history_.trial_point(length, out, workers); });
    return position;
  }

  void advance(double length, const Doubles& before, const Doubles& after) {
    const double *first = flat(before), *second = flat(after);
    as_pass(threads_, history_.size(),
            [&](Workers& workers) { history_.advance(length, first, second, workers); });
  }

  Doubles position() const { return Doubles(history_.size(), history_.position()); }

  void clear() { history_.clear(); }

 private:
  const double* flat(const Doubles& gradient) const {
    return checked("gradient", gradient, {history_.size()});
  }

  LbfgsHistory history_;
  std::size_t threads_;
};

}  // namespace

void bind_vi(py::module_& module) {
  module.def("vector_gradients", gradients_of_vectors);
  module.def("variance_terms", terms_of_variances);
  bind_mixture(module);
  py::class_<BoundReparameterisation>(module, "Reparameterisation")
      .def(py::init<const Doubles&, const Doubles&, const Doubles&, const Doubles&, const Doubles&,
                    const Doubles&, const std::string&, std::size_t>())
      .def("words", &BoundReparameterisation::words)
      .def("gradient", &BoundReparameterisation::gradient);
  py::class_<BoundHistory>(module, "LbfgsHistory")
      .def(py::init<std::size_t, std::size_t>())
      .def("position", &BoundHistory::position)
      .def("choose_direction", &BoundHistory::choose_direction)
      .def("slope", &BoundHistory::slope)
      .def("trial_point", &BoundHistory::trial_point)
      .def("advance", &BoundHistory::advance)
      .def("clear", &BoundHistory::clear);
}

}  // namespace bnglove
