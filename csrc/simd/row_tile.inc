// The two parts of the sums that row_sums.h defines.

constexpr std::size_t kPrefetchAhead = 8;  // partners

template <class Real>
BNGLOVE_INLINE void prefetch_row(const Real* row, std::size_t width) {
  for (std::size_t f = 0; f < width; f += 64 / sizeof(Real)) __builtin_prefetch(row + f);
}

BNGLOVE_INLINE std::size_t larger(std::size_t a, std::size_t b) { return a > b ? a : b; }
BNGLOVE_INLINE std::size_t smaller(std::size_t a, std::size_t b) { return a < b ? a : b; }

template <class Real>
BNGLOVE_INLINE void gather(const SampledRows<Real>& tile, std::size_t n, Real* to) {
  const RowFactors<Real>& factors = tile.factors;
  const std::size_t width = larger(factors.log_width, factors.rate_width);
  const std::size_t ahead = smaller(n + kPrefetchAhead, tile.n_columns - 1);
  prefetch_row(factors.right + tile.columns[ahead] * factors.stride, width);
  const Real* from = factors.right + tile.columns[n] * factors.stride;
  for (std::size_t f = 0; f < width; f += kLanes<Real>) store(to + f, load(from + f));
}

// The place of `word` among rising `words`, or `count`.
inline std::size_t place_of(std::int32_t word, const std::int32_t* words, std::size_t count) {
  if (word < words[0] || word > words[count - 1]) return count;
  std::size_t place = 0;
  while (words[place] < word) ++place;
  return words[place] == word ? place : count;
}

template <class Real>
void sampled_rows(const SampledRows<Real>& given) {
  constexpr std::size_t kGroup = 3;
  const SampledRows<Real> tile = given;  // a copy that the stores cannot alias
  const std::size_t stride = tile.factors.stride;

  for (std::size_t first = 0; first < tile.n_columns; first += kTileRows) {
    const std::size_t count = smaller(tile.n_columns - first, kTileRows);
    for (std::size_t n = 0; n < count; ++n) gather(tile, first + n, tile.gathered + n * stride);

    const Product<Real> logs{tile.gathered, stride,     1,      tile.features,
                             kPanel,        tile.rates, kPanel, tile.factors.log_width};
    multiply<Output::kAssign>(logs, count, tile.n_rows);
    for (std::size_t lane = 0; lane < tile.n_rows; ++lane) {
      const std::size_t own = place_of(tile.rows[lane], tile.columns + first, count);
      if (own < count) tile.rates[own * kPanel + lane] = static_cast<Real>(kNoPair);
    }

    for (std::size_t n = 0; n < count; ++n) {
      const Real weight = tile.weights[first + n];
      for (std::size_t lane = 0; lane < tile.n_rows; lane += kGroup * kLanes<Real>) {
        Real* cells = tile.rates + n * kPanel + lane;
        Vector<Real> rates[kGroup];
        BNGLOVE_UNROLL
        for (std::size_t v = 0; v < kGroup; ++v) rates[v] = load(cells + v * kLanes<Real>);
        exp2_in_place<Real, Range::kAny>(rates);
        BNGLOVE_UNROLL
        for (std::size_t v = 0; v < kGroup; ++v) store(cells + v * kLanes<Real>, rates[v] * weight);
      }
    }

    const Product<Real> sums{tile.gathered, 1,         stride, tile.rates,
                             kPanel,        tile.sums, kPanel, count};
    multiply<Output::kAdd>(sums, tile.factors.rate_width, tile.n_rows);
  }
}

// A batch as the sums use it. Rows past its count are of some word too.
template <class Real>
struct PartnerBatch {
  std::size_t count;
  const Real* rows[kBatch];
  Real rates[kBatch];  // times the weight that the sample leaves
  Real values[kBatch];
};

// Returns false if the sample has every one of these pairs in full.
template <class Real>
BNGLOVE_INLINE bool fill_rates(const CountedRows<Real>& tile, const CellBatch<Real>& cells,
                               PartnerBatch<Real>& batch) {
  constexpr std::size_t kGroup = 8, L = kLanes<Real>;
  Real unsampled[kBatch] = {};
  for (std::size_t n = 0; n < cells.count; ++n) {
    unsampled[n] = 1 - tile.sample_weights[cells.words[n]];
  }
  Vector<Real> squares = {};
  for (std::size_t n = 0; n < kBatch; n += L) squares += load(unsampled + n) * load(unsampled + n);
  if (sum_lanes<Real>(squares) == 0) return false;

  const Real* left = tile.lefts + cells.lane * tile.factors.stride;
  Vector<Real> products[kBatch], rates[kBatch / L];
  BNGLOVE_UNROLL
  for (std::size_t n = 0; n < kBatch; n += kGroup) {
    Vector<Real> sums[kGroup] = {};
    for (std::size_t f = 0; f < tile.factors.log_width; f += L) {
      const Vector<Real> own = load(left + f);
      BNGLOVE_UNROLL
      for (std::size_t k = 0; k < kGroup; ++k) sums[k] += own * load(batch.rows[n + k] + f);
    }
    BNGLOVE_UNROLL
    for (std::size_t k = 0; k < kGroup; ++k) products[n + k] = sums[k];
  }

  for (std::size_t v = 0; v < kBatch / L; ++v) rates[v] = sum_lanes_of_each<Real>(products + v * L);
  exp2_in_place<Real, Range::kAny>(rates);
  for (std::size_t v = 0; v < kBatch / L; ++v) {
    const Vector<Real> weight = load(unsampled + v * L);
    store(batch.rates + v * L, weight != 0 ? rates[v] * weight : weight);
  }
  return true;
}

template <class Real>
BNGLOVE_INLINE void fill_log_ratios(const CountedRows<Real>& tile, const CellBatch<Real>& cells,
                                    PartnerBatch<Real>& batch) {
  float values[kBatch], scales[kBatch] = {};
  for (std::size_t n = 0; n < kBatch; ++n) values[n] = static_cast<float>(cells.values[n]);
  for (std::size_t n = 0; n < cells.count; ++n) scales[n] = tile.scales[cells.words[n]];
  for (std::size_t n = 0; n < kBatch; n += kLanes<float>) {
    const Vector<float> expected = tile.scales[tile.rows[cells.lane]] * load(scales + n);
    store(values + n, 2 * logarithm(1 + load(values + n) / (expected + 0.5f)));
  }
  for (std::size_t n = 0; n < kBatch; ++n) batch.values[n] = values[n];
}

// One or both of a row's sums, each with the weights of the batch's partners.
template <class Real, std::size_t N>
struct WeightedSums {
  const Real* weights[N];
  Real* out[N];
};

// Adds the batch's features f .. end - 1, in bands of Vectors and then of fewer, and meanwhile
// fetches those of a later batch.
template <std::size_t Vectors, class Real, std::size_t N>
BNGLOVE_INLINE void add_batch(const PartnerBatch<Real>& batch, const WeightedSums<Real, N>& sums,
                              std::size_t f, std::size_t end, const PartnerBatch<Real>& next) {
  constexpr std::size_t L = kLanes<Real>;
  for (; f + (Vectors - 1) * L < end; f += Vectors * L) {
    Vector<Real> band[N][Vectors] = {};
    for (std::size_t n = 0; n < batch.count; ++n) {
      BNGLOVE_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        if (v * kVectorBytes % 64 == 0) __builtin_prefetch(next.rows[n] + f + v * L);
        const Vector<Real> values = load(batch.rows[n] + f + v * L);
        BNGLOVE_UNROLL
        for (std::size_t k = 0; k < N; ++k) band[k][v] += sums.weights[k][n] * values;
      }
    }
    BNGLOVE_UNROLL
    for (std::size_t k = 0; k < N; ++k) {
      BNGLOVE_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) {
        put<Output::kAdd>(sums.out[k] + f + v * L, band[k][v]);
      }
    }
  }
  if constexpr (Vectors > 1) add_batch<Vectors - 1>(batch, sums, f, end, next);
}

template <class Real>
BNGLOVE_INLINE void find_rows(const RowFactors<Real>& factors, const CellBatch<Real>& cells,
                              PartnerBatch<Real>& batch) {
  batch.count = cells.count;
  const std::uint32_t stride = factors.stride;  // so that the products are of 32 bits by 32
  for (std::size_t n = 0; n < kBatch; ++n) {
    batch.rows[n] =
        factors.right + std::size_t{static_cast<std::uint32_t>(cells.words[n])} * stride;
  }
}

template <class Real>
void counted_rows(const CountedRows<Real>& given) {
  constexpr std::size_t kBand = kAccumulators > 16 ? 7 : 5;
  const CountedRows<Real> tile = given;  // a copy that the stores cannot alias
  const RowFactors<Real>& factors = tile.factors;
  const std::size_t rates_end = tile.counts_start, counts_end = tile.sums_stride - rates_end;
  const std::size_t summed = larger(rates_end, counts_end);
  const std::size_t only_in_logs = larger(factors.log_width, summed) - summed;

  constexpr std::size_t kAhead = 2, kRing = kAhead + 1;  // batches, as long as the third cache takes
  PartnerBatch<Real> batches[kRing];
  for (std::size_t b = 0; b < smaller(kAhead, tile.n_batches); ++b) {
    find_rows(factors, tile.batches[b], batches[b]);
  }
  for (std::size_t b = 0; b < tile.n_batches; ++b) {
    const CellBatch<Real>& cells = tile.batches[b];
    PartnerBatch<Real>&batch = batches[b % kRing], &next = batches[(b + kAhead) % kRing];
    find_rows(factors, tile.batches[smaller(b + kAhead, tile.n_batches - 1)], next);
    for (std::size_t n = 0; only_in_logs && n < next.count; ++n) {
      prefetch_row(next.rows[n] + summed, only_in_logs);
    }

    if (tile.scales) fill_log_ratios(tile, cells, batch);
    const Real* values = tile.scales ? batch.values : cells.values;
    const std::size_t n_rates = rates_end && fill_rates(tile, cells, batch) ? rates_end : 0;
    const std::size_t n_both = smaller(n_rates, counts_end);
    Real* by_rates = tile.partial + cells.lane * tile.sums_stride;
    Real* by_counts = by_rates + tile.counts_start;

    const WeightedSums<Real, 2> both{{batch.rates, values}, {by_rates, by_counts}};
    const WeightedSums<Real, 1> wider{{n_rates > n_both ? batch.rates : values},
                                      {n_rates > n_both ? by_rates : by_counts}};
    add_batch<kBand>(batch, both, 0, n_both, next);
    add_batch<kBand>(batch, wider, n_both, larger(n_rates, counts_end), next);
    if (cells.ends_run) {
      flush(by_rates, tile.total + cells.lane * tile.sums_stride, tile.sums_stride);
    }
  }
}
