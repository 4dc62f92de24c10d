// The bindings of row_sums.h, window_sums.h and packed_rows.h. They check every index that the
// kernels trust.
#include "model/row_sums.h"

#include <pybind11/stl.h>

#include <algorithm>
#include <optional>

#include "bindings/bindings.h"
#include "model/window_sums.h"

namespace bnglove {
namespace {

// Keeps any converted copies alive.
template <class Real>
class CheckedTiling {
 public:
  CheckedTiling(const py::tuple& parts, std::size_t n_words)
      : spans_(parts[0]), rows_(parts[1]), columns_(parts[2]), weights_(parts[3]) {
    const std::size_t n_tiles = spans_.size() / 4;
    check_shape("spans", spans_, {n_tiles, 4});
    check_shape("weights", weights_, {static_cast<std::size_t>(columns_.size())});
    const auto is_word = [&](std::size_t word) { return word < n_words; };
    for (const Array<std::int32_t>* words : {&rows_, &columns_}) {
      require(std::all_of(words->data(), words->data() + words->size(), is_word),
              "a tile names a word that does not exist");
    }
    for (const std::int64_t* span = spans_.data(); span < spans_.data() + 4 * n_tiles; span += 4) {
      require(0 <= span[0] && span[0] <= span[1] && span[1] <= rows_.size() &&
                  span[1] - span[0] <= static_cast<std::int64_t>(kPanel) && 0 <= span[2] &&
                  span[2] <= span[3] && span[3] <= columns_.size(),
              "a tile's span is out of range");
    }
    view = {n_tiles, spans_.data(), rows_.data(), columns_.data(), weights_.data()};
  }

  Tiling<Real> view;

 private:
  Array<std::int64_t> spans_;
  Array<std::int32_t> rows_;
  Array<std::int32_t> columns_;
  Array<Real> weights_;
};

class CheckedRows {
 public:
  explicit CheckedRows(const py::tuple& parts)
      : starts_(parts[2]), codes_(parts[3]), large_(parts[4]) {
    require(starts_.ndim() == 2 && starts_.shape(0) > 0, "starts must be a matrix");
    const std::size_t n_rows = starts_.shape(0) - 1;
    check_shape("starts", starts_, {n_rows + 1, 2});
    view = {parts[0].cast<std::size_t>(),
            n_rows,
            parts[1].cast<std::size_t>(),
            starts_.data(),
            codes_.data(),
            large_.data()};

    const std::int64_t *starts = view.starts, *ends = starts + 2 * n_rows;
    bool is_valid = view.first <= view.n_words && n_rows <= view.n_words - view.first;
    for (const std::int64_t* at = starts; at < ends; ++at) is_valid &= at[0] <= at[2];
    require(is_valid && starts[0] >= 0 && starts[1] >= 0 && ends[0] <= codes_.size() &&
                ends[1] <= large_.size() - static_cast<std::int64_t>(kBatch),
            "the packed rows do not rise within their codes");
  }

  PackedRows view;

 private:
  Array<std::int64_t> starts_;
  Array<std::uint16_t> codes_;
  Array<double> large_;
};

template <class Work>
void on_workers(std::size_t threads, std::size_t n_tasks, const Work& work) {
  py::gil_scoped_release no_gil;
  Workers workers(std::max<std::size_t>(1, std::min(threads, n_tasks)), raise_pending_signal);
  work(workers);
}

RowWriter writer_to(Exact<std::int64_t>& cursors, Exact<std::uint16_t>& codes,
                    Exact<double>& large) {
  require(cursors.ndim() == 2 && cursors.shape(1) == 3, "cursors must have three columns");
  return {reinterpret_cast<RowCursor*>(cursors.mutable_data()), codes.mutable_data(),
          static_cast<std::size_t>(codes.size()), large.mutable_data(),
          static_cast<std::size_t>(large.size())};
}

template <class Value>
CsrRows<Value> checked_cells(std::size_t first, std::size_t n_words,
                             const Array<std::int64_t>& offsets, const Array<std::int32_t>& columns,
                             const Exact<Value>& values) {
  const std::int64_t *begin = offsets.data(), *end = begin + offsets.size();
  require(begin < end && *begin >= 0 && std::is_sorted(begin, end) &&
              end[-1] <= std::min(columns.size(), values.size()),
          "the offsets of the rows do not rise within the cells");
  const std::size_t n_rows = offsets.size() - 1;
  return {first, n_rows, n_words, begin, columns.data(), values.data()};
}

template <class Value>
void pack_triangle(std::size_t first, const Array<std::int64_t>& offsets,
                   const Array<std::int32_t>& columns, const Exact<Value>& values,
                   Exact<std::int64_t>& cursors, Exact<std::uint16_t>& codes, Exact<double>& large,
                   std::size_t threads) {
  const RowWriter writer = writer_to(cursors, codes, large);
  const CsrRows<Value> rows = checked_cells(first, cursors.shape(0), offsets, columns, values);
  require(rows.n_rows <= rows.n_words && first <= rows.n_words - rows.n_rows,
          "a row has no cursor");
  on_workers(threads, rows.n_words,
             [&](Workers& workers) { pack_both_triangles(rows, writer, workers); });
}

// Returns the starts, the codes, the large counts without their spare ones, and the diagonal. With
// no `first`, the diagonal stays among the codes.
template <class Value>
py::tuple pack_rows(std::optional<std::size_t> first, const Array<std::int64_t>& offsets,
                    const Array<std::int32_t>& columns, const Exact<Value>& values) {
  const CsrRows<Value> rows = checked_cells(first.value_or(0), 0, offsets, columns, values);
  // A cell may need a skip, and a row a few more. Room that stays unwritten costs no memory.
  constexpr std::size_t kMostLongSkips = (std::size_t{1} << 31 >> 2 * kGapBits) + 1;
  const std::size_t n_cells = rows.offsets[rows.n_rows] - rows.offsets[0];
  const std::size_t room = 2 * n_cells + kMostLongSkips * std::min(rows.n_rows, n_cells);
  Exact<std::int64_t> starts(Shape{rows.n_rows + 1, 2});
  Exact<std::uint16_t> codes(room);
  Exact<double> large(n_cells);
  Exact<Value> diagonal(first ? rows.n_rows : 0);
  const RowWriter writer{nullptr, codes.mutable_data(), room, large.mutable_data(), n_cells};
  std::int64_t* const edges = starts.mutable_data();
  Value* const own = first ? diagonal.mutable_data() : nullptr;
  {
    py::gil_scoped_release no_gil;
    pack_in_turn(rows, writer, edges, own);
  }
  codes.resize({edges[2 * rows.n_rows]});
  large.resize({edges[2 * rows.n_rows + 1]});
  return py::make_tuple(starts, codes, large, diagonal);
}

void pack_chosen(const py::tuple& packed, const Array<std::int64_t>& places, bool is_upper,
                 Exact<std::int64_t>& cursors, Exact<std::uint16_t>& codes, Exact<double>& large,
                 std::size_t threads) {
  const CheckedRows rows(packed);
  check_shape("places", places, {rows.view.n_words});
  const RowWriter writer = writer_to(cursors, codes, large);
  const std::size_t n_places = cursors.shape(0);
  on_workers(threads, n_places, [&](Workers& workers) {
    pack_selection(rows.view, places.data(), n_places, is_upper, writer, workers);
  });
}

py::tuple summarise_rows(const py::tuple& packed, std::size_t threads) {
  const CheckedRows rows(packed);
  Array<double> totals(rows.view.n_rows);
  double* out = totals.mutable_data();
  std::vector<double> histogram;
  on_workers(threads, rows.view.n_rows,
             [&](Workers& workers) { histogram = summarise(rows.view, out, workers); });
  return py::make_tuple(totals, Array<double>(histogram.size(), histogram.data()));
}

py::tuple unpack_rows(const py::tuple& packed) {
  const CheckedRows checked(packed);
  const PackedRows& rows = checked.view;
  const std::int64_t most_cells = rows.starts[2 * rows.n_rows] - rows.starts[0];
  Array<std::int64_t> offsets(rows.n_rows + 1);
  Array<std::int32_t> columns(most_cells);
  Array<double> values(most_cells);
  std::int64_t* ends = offsets.mutable_data();
  std::int32_t* columns_out = columns.mutable_data();
  double* values_out = values.mutable_data();

  std::int64_t n = ends[0] = 0;
  {
    py::gil_scoped_release no_gil;
    for (std::size_t row = 0; row < rows.n_rows; ends[++row] = n) {
      RowReader(rows, rows.first + row).for_each([&](std::int32_t column, double value) {
        columns_out[n] = column;
        values_out[n++] = value;
      });
    }
  }
  return py::make_tuple(offsets, columns[py::slice(0, n, 1)], values[py::slice(0, n, 1)]);
}

template <class Real>
void row_sums(const Exact<Real>& right, const Array<std::int32_t>& mirror, const py::tuple& tiles,
              const py::tuple& packed, const std::optional<Array<float>>& scales,
              Exact<Real>& rate_weighted, Exact<Real>& count_weighted, const std::string& simd,
              std::size_t threads) {
  require(right.ndim() == 2 && rate_weighted.ndim() == 2 && count_weighted.ndim() == 2,
          "the factors and the sums must be matrices");
  const CheckedRows rows(packed);
  const std::size_t n_words = rows.view.n_words, stride = right.shape(1);
  const RowFactors<Real> factors{stride,
                                 right.data(),
                                 mirror.data(),
                                 static_cast<std::size_t>(mirror.size()),
                                 static_cast<std::size_t>(rate_weighted.shape(1)),
                                 static_cast<std::size_t>(count_weighted.shape(1))};
  require(stride > 0 && stride % kRowPadding == 0 &&
              std::max({factors.log_width, factors.rate_width, factors.count_width}) <= stride,
          "rows are not padded");
  require(std::all_of(mirror.data(), mirror.data() + mirror.size(),
                      [&](std::size_t feature) { return feature < stride; }),
          "the mirror names a feature that does not exist");
  check_shape("right", right, {n_words, stride});
  check_shape("rate_weighted", rate_weighted, {rows.view.n_rows, factors.rate_width});
  check_shape("count_weighted", count_weighted, {rows.view.n_rows, factors.count_width});
  if (scales) check_shape("scales", *scales, {n_words});

  const CheckedTiling<Real> tiling(tiles, n_words);
  const RowSums<Real> out{rate_weighted.mutable_data(), count_weighted.mutable_data()};
  const float* ratio_scales = scales ? scales->data() : nullptr;
  on_workers(threads, tiling.view.n_tiles, [&](Workers& workers) {
    sum_rows(factors, tiling.view, rows.view, ratio_scales, out, kernels_named(simd), workers);
  });
}

void window_sums(const Array<std::int32_t>& tokens, const Array<float>& weights, bool is_binary,
                 const Exact<float>& features, const Array<std::int32_t>& places,
                 Exact<float>& sums, const std::string& simd) {
  require(features.ndim() == 2 && features.shape(1) % kRowPadding == 0, "rows are not padded");
  const std::size_t n_words = features.shape(0), stride = features.shape(1);
  const std::size_t n_rows = sums.size() / std::max<std::size_t>(stride, 1);
  check_shape("sums", sums, {n_rows, stride});
  check_shape("places", places, {n_words});
  require(std::all_of(places.data(), places.data() + n_words,
                      [&](std::size_t place) { return place < n_rows; }),
          "a word has no row of sums");
  const Windows windows{static_cast<std::size_t>(tokens.size()), tokens.data(),
                        static_cast<std::size_t>(weights.size()), weights.data(), is_binary};
  require(std::all_of(windows.tokens, windows.tokens + windows.n_tokens,
                      [&](std::int64_t id) { return id < static_cast<std::int64_t>(n_words); }),
          "a token is not a word");
  float* out = sums.mutable_data();
  py::gil_scoped_release no_gil;
  add_window_sums(windows, n_words, stride, features.data(), places.data(), out,
                  kernels_named(simd));
}

// Returns eight-bit codes of columns first .. end - 1, and the step of each row.
py::tuple code_rows(const Array<float>& values, std::size_t first, std::size_t end,
                    const std::string& simd) {
  require(values.ndim() == 2 && first <= end && end <= static_cast<std::size_t>(values.shape(1)),
          "the columns are out of range");
  const std::size_t n_rows = values.shape(0), stride = values.shape(1), width = end - first;
  Exact<std::int8_t> codes({n_rows, width});
  Exact<float> steps(n_rows);
  std::int8_t* codes_out = codes.mutable_data();
  float* steps_out = steps.mutable_data();
  {
    py::gil_scoped_release no_gil;
    const auto code_row = kernels_named(simd).code_row;
    for (std::size_t n = 0; n < n_rows; ++n) {
      steps_out[n] = code_row(values.data() + n * stride + first, width, codes_out + n * width);
    }
  }
  return py::make_tuple(codes, steps);
}

py::arg exact(const char* name) { return py::arg(name).noconvert(); }

template <class Real, class Value>
void bind_types(py::module_& module) {
  module.def("row_sums", row_sums<Real>, exact("right"), py::arg("mirror"), py::arg("tiling"),
             py::arg("rows"), py::arg("scales"), exact("rate_weighted"), exact("count_weighted"),
             py::arg("simd"), py::arg("threads"));
  module.def("pack_triangle", pack_triangle<Value>, py::arg("first"), py::arg("offsets"),
             py::arg("columns"), exact("values"), exact("cursors"), exact("codes"), exact("large"),
             py::arg("threads"));
  module.def("pack_rows", pack_rows<Value>, py::arg("first"), py::arg("offsets"),
             py::arg("columns"), exact("values"));
}

}  // namespace

void bind_row_sums(py::module_& module) {
  module.attr("TILE_ROWS") = kPanel;
  module.attr("CELLS_A_BATCH") = kBatch;
  module.def("pack_selection", pack_chosen, py::arg("rows"), py::arg("places"), py::arg("is_upper"),
             exact("cursors"), exact("codes"), exact("large"), py::arg("threads"));
  module.def("window_sums", window_sums, py::arg("tokens"), py::arg("weights"),
             py::arg("is_binary"), exact("features"), py::arg("places"), exact("sums"),
             py::arg("simd"));
  module.def("code_rows", code_rows);
  module.def("summarise_rows", summarise_rows);
  module.def("unpack_rows", unpack_rows);
  bind_types<float, std::int64_t>(module);
  bind_types<double, double>(module);
}

}  // namespace bnglove
