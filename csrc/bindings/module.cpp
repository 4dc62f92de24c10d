// The bindings check shapes, release the GIL and poll for Ctrl-C. No other file knows Python.
#include "bindings/bindings.h"
#include "model/density.h"
#include "model/pair_sums.h"

#if defined(__GLIBC__)
#include <malloc.h>
#endif

using namespace bnglove;

namespace {

void trim_heap() {
#if defined(__GLIBC__)
  malloc_trim(0);
#endif
}

CsrView csr_view(const Array<std::int64_t>& offsets, const Array<std::int64_t>& columns,
                 const Array<double>& values) {
  if (offsets.size() < 2) throw std::invalid_argument("counts need at least one word");
  const std::size_t n_cells = values.size();
  check_shape("columns", columns, {n_cells});
  return {static_cast<std::size_t>(offsets.size() - 1), n_cells, offsets.data(), columns.data(),
          values.data()};
}

TiledCounts tile_counts(const Array<std::int64_t>& offsets, const Array<std::int64_t>& columns,
                        const Array<double>& values) {
  return TiledCounts(csr_view(offsets, columns, values));
}

py::tuple diagonal_and_totals(const Array<std::int64_t>& offsets,
                              const Array<std::int64_t>& columns, const Array<double>& values) {
  const Margins margins(csr_view(offsets, columns, values));
  return py::make_tuple(Array<double>(margins.diagonal.size(), margins.diagonal.data()),
                        Array<double>(margins.totals.size(), margins.totals.data()));
}

// The pair sums of some counts, in one precision and one SIMD variant.
struct Pairs {
  Pairs(const TiledCounts& tiled, const std::string& simd, bool single_precision)
      : counts(tiled),
        kernels(kernels_named(simd)),
        sums(make_pair_sums(counts, kernels, single_precision)) {}

  Pairs(const TiledCounts& tiled, const std::string& simd)
      : counts(tiled), kernels(kernels_named(simd)), sums(std::make_unique<NoPairSums>()) {}

  const TiledCounts& counts;
  const Kernels& kernels;
  std::unique_ptr<PairSums> sums;
};

py::tuple evaluate_pairs(Pairs& pairs, const Array<double>& offsets, const Array<double>& shared,
                         const Array<double>& left, const Array<double>& right,
                         std::size_t threads) {
  const std::size_t V = pairs.counts.n_words();
  const std::size_t D = shared.size() / V;
  const std::size_t E = left.size() / V;
  check_shape("offsets", offsets, {V});
  check_shape("shared", shared, {V, std::max<std::size_t>(D, 1)});
  check_shape("left", left, {V, E});
  check_shape("right", right, {V, E});

  Array<double> rate_totals(Shape{V});
  Array<double> shared_gradient(Shape{V, D});
  Array<double> extra_products(Shape{V, E});
  const PairFactors factors{D, E, offsets.data(), shared.data(), left.data(), right.data()};
  const PairOutputs outputs{rate_totals.mutable_data(), shared_gradient.mutable_data(),
                            extra_products.mutable_data()};
  double value;
  {
    py::gil_scoped_release no_gil;
    Workers workers(useful_threads(threads, V, D + E), raise_pending_signal);
    value = pairs.sums->evaluate(factors, outputs, workers);
  }
  return py::make_tuple(value, rate_totals, shared_gradient, extra_products);
}

// From their names in the Stan program.
Hyperparameters read_hyperparameters(const py::dict& data) {
  const auto number = [&](const std::string& name) { return data[name.c_str()].cast<double>(); };
  const auto gamma = [&](const std::string& name) {
    const auto [shape, rate] = data[(name + "_prior").c_str()].cast<std::pair<double, double>>();
    return Gamma{shape, rate};
  };
  const auto concentration = [&](const std::string& name) {
    return Concentration{gamma(name), number(name + "_fixed")};
  };
  return {concentration("dimension_alpha"), concentration("group_alpha"), gamma("group_sigma"),
          number("centre_sd"), number("intercept_sd")};
}

std::unique_ptr<Density> make_density(Pairs& pairs, std::uint32_t n_dims, std::uint32_t n_clusters,
                                      const py::dict& hyperparameters) {
  if (n_dims == 0 || n_clusters == 0) throw std::invalid_argument("sizes must be at least 1");
  return std::make_unique<Density>(pairs.counts, *pairs.sums, pairs.kernels, n_dims, n_clusters,
                                   read_hyperparameters(hyperparameters));
}

double evaluate_density(Density& density, const Array<double>& theta, bool jacobian,
                        double* gradient, std::size_t threads) {
  const Layout& at = density.layout();
  check_shape("theta", theta, {at.size});
  const double* values = theta.data();

  py::gil_scoped_release no_gil;
  Workers workers(useful_threads(threads, at.n_words, at.n_dims), raise_pending_signal);
  return density.evaluate(values, jacobian, gradient, workers);
}

double density_value(Density& density, const Array<double>& theta, bool jacobian,
                     std::size_t threads) {
  return evaluate_density(density, theta, jacobian, nullptr, threads);
}

py::tuple density_gradient(Density& density, const Array<double>& theta, bool jacobian,
                           std::size_t threads) {
  Array<double> gradient(Shape{density.layout().size});
  const double value = evaluate_density(density, theta, jacobian, gradient.mutable_data(), threads);
  return py::make_tuple(value, gradient);
}

py::list simd_variants() {
  py::list names;
  for (const Kernels* kernels : supported_kernels()) names.append(kernels->name);
  return names;
}

}  // namespace

PYBIND11_MODULE(_native, module) {
  module.doc() = "The C++ kernels of bnglove. Internal: see _native.pyi for the signatures.";
  module.def("simd_variants", simd_variants);

  py::class_<TiledCounts>(module, "TiledCounts").def(py::init(&tile_counts));
  module.def("diagonal_and_totals", diagonal_and_totals);
  py::class_<Pairs>(module, "Pairs")
      .def(py::init<const TiledCounts&, const std::string&, bool>(), py::keep_alive<1, 2>())
      .def(py::init<const TiledCounts&, const std::string&>(), py::keep_alive<1, 2>())
      .def("evaluate", evaluate_pairs);
  py::class_<Density>(module, "Density")
      .def(py::init(&make_density), py::keep_alive<1, 2>())
      .def("value", density_value)
      .def("value_and_gradient", density_gradient);

  bind_row_sums(module);
  bind_sampled(module);
  bind_vi(module);
  bind_methods(module);
  bind_text(module);
  bind_ids(module);
  module.def("trim_heap", trim_heap, py::call_guard<py::gil_scoped_release>());
}
