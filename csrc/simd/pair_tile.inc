// The fused tile: log rates, exp, and both gradient products, without leaving cache.
// The counts are subtracted here, so float32 adds up small residuals and not two large totals.

constexpr std::size_t kExpVectors = 6;

// The columns that a tile works on: whole groups of kExpVectors, which hold all of its pairs.
struct ColumnSpan {
  std::size_t begin;
  std::size_t end;
};

template <class Real>
ColumnSpan live_columns(const PairTile<Real>& tile) {
  constexpr std::size_t step = kExpVectors * kLanes<Real>;
  static_assert(kPanel % step == 0);
  const std::size_t skipped = tile.diagonal > 0 ? static_cast<std::size_t>(tile.diagonal) : 0;
  return {skipped / step * step, (tile.n_columns + step - 1) / step * step};
}

// sum X * scratch
template <class Real>
double weigh_by_counts(const PairTile<Real>& tile, ColumnSpan span) {
  const TileCounts counts = tile.counts;
  const Real* scratch = tile.scratch;

  if (counts.dense) {
    double total = 0;
    for (std::size_t row = 0; row < tile.n_rows; ++row) {
      Vector<Real> sum = {};
      const std::size_t end = row * kPanel + span.end;
      for (std::size_t cell = row * kPanel + span.begin; cell < end; cell += kLanes<Real>) {
        sum += load_floats<Real>(counts.dense + cell) * load(scratch + cell);
      }
      total += sum_lanes<Real>(sum);
    }
    return total;
  }

  double sums[4] = {};
  std::size_t n = 0;
  for (; n + 4 <= counts.n_cells; n += 4) {
    BNGLOVE_UNROLL
    for (std::size_t k = 0; k < 4; ++k) {
      sums[k] += counts.values[n + k] * scratch[counts.cells[n + k]];
    }
  }
  for (; n < counts.n_cells; ++n) sums[0] += counts.values[n] * scratch[counts.cells[n]];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// scratch -= X
template <class Real>
void subtract_counts(const PairTile<Real>& tile, ColumnSpan span) {
  const TileCounts counts = tile.counts;
  Real* scratch = tile.scratch;

  if (counts.dense) {
    for (std::size_t row = 0; row < tile.n_rows; ++row) {
      const std::size_t end = row * kPanel + span.end;
      for (std::size_t cell = row * kPanel + span.begin; cell < end; cell += kLanes<Real>) {
        store(scratch + cell, load(scratch + cell) - load_floats<Real>(counts.dense + cell));
      }
    }
  }
  for (std::size_t n = 0; n < counts.n_cells; ++n) {
    scratch[counts.cells[n]] -= static_cast<Real>(counts.values[n]);
  }
}

template <class Real>
void mask_lower_triangle(const PairTile<Real>& tile, ColumnSpan span) {
  if (tile.diagonal < 0) return;
  for (std::size_t row = 0; row < tile.n_rows; ++row) {
    const std::size_t own_column = row + static_cast<std::size_t>(tile.diagonal);
    for (std::size_t column = span.begin; column <= own_column; ++column) {
      tile.scratch[row * kPanel + column] = static_cast<Real>(kNoPair);
    }
  }
}

// scratch = 2^(scratch + row offset + column offset), added to the totals of rows and columns.
// WithCounts does the work of weigh_by_counts before and of subtract_counts after, for dense
// counts, whose cache misses then hide behind the arithmetic.
template <Range Arguments, bool WithCounts, class Real>
double exponentiate(const PairTile<Real>& tile, ColumnSpan span) {
  const Real* column_offsets = tile.column_offsets;
  const float* counts = tile.counts.dense;
  Real* column_totals = tile.column_totals;
  Real* scratch = tile.scratch;
  double weighed = 0;

  for (std::size_t row = 0; row < tile.n_rows; ++row) {
    const Real row_offset = tile.row_offsets[row];
    Vector<Real> row_total = {};
    Vector<Real> row_weighed = {};

    for (std::size_t first = span.begin; first < span.end; first += kExpVectors * kLanes<Real>) {
      Vector<Real> rates[kExpVectors];
      BNGLOVE_UNROLL
      for (std::size_t v = 0; v < kExpVectors; ++v) {
        const std::size_t column = first + v * kLanes<Real>;
        const std::size_t cell = row * kPanel + column;
        rates[v] = load(scratch + cell) + (load(column_offsets + column) + row_offset);
        if constexpr (WithCounts) {
          row_weighed += load_floats<Real>(counts + cell) * load(scratch + cell);
        }
      }
      exp2_in_place<Real, Arguments>(rates);
      BNGLOVE_UNROLL
      for (std::size_t v = 0; v < kExpVectors; ++v) {
        const std::size_t column = first + v * kLanes<Real>;
        const std::size_t cell = row * kPanel + column;
        store(column_totals + column, load(column_totals + column) + rates[v]);
        row_total += rates[v];
        if constexpr (WithCounts) rates[v] -= load_floats<Real>(counts + cell);
        store(scratch + cell, rates[v]);
      }
    }
    tile.row_totals[row] += sum_lanes<Real>(row_total);
    if constexpr (WithCounts) weighed += sum_lanes<Real>(row_weighed);
  }
  return weighed;
}

// A run of features: where it starts in a word's row, and among the column features.
struct Features {
  std::size_t in_word;
  std::size_t in_columns;
  std::size_t count;
};

// scratch (+)= row words x column features
template <Output Mode, class Real>
void multiply_factors(const PairTile<Real>& tile, ColumnSpan span, Features features) {
  Product<Real> product{tile.row_words + features.in_word,
                        tile.stride,
                        1,
                        tile.column_features + features.in_columns * kPanel + span.begin,
                        kPanel,
                        tile.scratch + span.begin,
                        kPanel,
                        features.count};
  if (Mode == Output::kAdd || !tile.counts.dense) {
    return multiply<Mode>(product, tile.n_rows, span.end - span.begin);
  }

  // Dense counts are too many to stay in cache, so the product fetches them meanwhile.
  constexpr std::size_t kBlocks = kTileCells / (kAccumulators * kLanes<Real>);
  const std::size_t n_steps = kBlocks * features.count;
  const Fetch fetch{reinterpret_cast<std::uintptr_t>(tile.counts.dense),
                    kTileCells * sizeof(float) / (n_steps + 1)};
  multiply<Mode>(product, tile.n_rows, span.end - span.begin, fetch);
}

constexpr std::size_t kFewFeatures = 4;

// Row products of the last few shared features, which would leave most lanes of a vector empty.
// So the lanes run along the columns.
template <class Real>
void add_last_row_products(const PairTile<Real>& tile, ColumnSpan span, std::size_t first) {
  constexpr std::size_t kRows = kLanes<Real> / kFewFeatures;
  const Real* features[kFewFeatures];
  for (std::size_t f = 0; f < kFewFeatures; ++f) {
    features[f] = tile.column_features + (first + f < tile.n_shared ? first + f : first) * kPanel;
  }

  for (std::size_t row = 0; row < tile.n_rows; row += kRows) {
    Vector<Real> sums[kLanes<Real>] = {};  // [row][feature]
    for (std::size_t column = span.begin; column < span.end; column += kLanes<Real>) {
      BNGLOVE_UNROLL
      for (std::size_t k = 0; k < kLanes<Real>; ++k) {
        const Real* residuals = tile.scratch + (row + k / kFewFeatures) * kPanel;
        sums[k] += load(residuals + column) * load(features[k % kFewFeatures] + column);
      }
    }

    // The features are in units of log 2. Those past the last fall in the rows' padding.
    const Vector<Real> totals = sum_lanes_of_each<Real>(sums) * static_cast<Real>(kLn2);
    Vector<Real, kFewFeatures * sizeof(Real)> by_row[kRows];
    std::memcpy(by_row, &totals, sizeof totals);
    for (std::size_t r = 0; r < kRows && row + r < tile.n_rows; ++r) {
      put<Output::kAdd>(tile.row_products + (row + r) * tile.stride + first, by_row[r]);
    }
  }
}

// row products += scratch x column words
template <class Real>
void add_row_products(const PairTile<Real>& tile, ColumnSpan span, std::size_t first,
                      std::size_t count) {
  const TileProduct<Real> by_row{tile.scratch + span.begin,
                                 tile.column_words + span.begin * tile.stride + first,
                                 tile.stride,
                                 tile.row_products + first,
                                 tile.stride,
                                 tile.n_columns - span.begin};
  multiply<Output::kAdd>(by_row, tile.n_rows, count, Nothing{});
}

// column products += row words' x scratch
template <class Real>
void add_column_products(const PairTile<Real>& tile, ColumnSpan span, Features features) {
  const Product<Real> by_column{tile.row_words + features.in_word,
                                1,
                                tile.stride,
                                tile.scratch + span.begin,
                                kPanel,
                                tile.column_products + features.in_columns * kPanel + span.begin,
                                kPanel,
                                tile.n_rows};
  multiply<Output::kAdd>(by_column, features.count, span.end - span.begin);
}

template <class Real>
void add_shared_products(const PairTile<Real>& tile, ColumnSpan span) {
  std::size_t n_in_lanes = tile.n_shared;
  if constexpr (kLanes<Real> >= 2 * kFewFeatures) {
    const std::size_t n_last = tile.n_shared % kLanes<Real>;
    if (n_last > 0 && n_last <= kFewFeatures) {
      n_in_lanes -= n_last;
      add_last_row_products(tile, span, n_in_lanes);
    }
  }
  add_row_products(tile, span, 0, n_in_lanes);
  add_column_products(tile, span, {0, 0, tile.n_shared});
}

template <class Real>
double pair_tile(const PairTile<Real>& tile) {
  const ColumnSpan span = live_columns(tile);
  const Features shared{0, 0, tile.n_shared};
  const Features extra{tile.extra_start, tile.n_shared, tile.n_extra};

  multiply_factors<Output::kAssign>(tile, span, shared);
  if (tile.in_safe_range && tile.counts.dense && !extra.count) {
    const double weighed = exponentiate<Range::kSafe, true>(tile, span);
    if (tile.with_products) add_shared_products(tile, span);
    return weighed * kLn2;
  }

  const double weighed = weigh_by_counts(tile, span);
  if (extra.count) multiply_factors<Output::kAdd>(tile, span, extra);
  if (tile.in_safe_range) {
    exponentiate<Range::kSafe, false>(tile, span);
  } else {
    mask_lower_triangle(tile, span);
    exponentiate<Range::kAny, false>(tile, span);
  }
  if (tile.with_products) {
    if (extra.count) {
      add_row_products(tile, span, extra.in_word, extra.count);
      add_column_products(tile, span, extra);
    }
    subtract_counts(tile, span);
    add_shared_products(tile, span);
  }
  return weighed * kLn2;
}

template <class Real>
void flush(Real* __restrict partial, double* __restrict total, std::size_t n) {
  for (std::size_t k = 0; k < n; ++k) total[k] += partial[k];
  std::memset(partial, 0, n * sizeof(Real));
}
