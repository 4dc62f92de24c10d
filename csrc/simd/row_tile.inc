// The two parts of the sums that row_sums.h defines. Partners go kTileRows at a time.

constexpr std::size_t kPrefetchAhead = 8;  // partners

template <class Real>
BNGLOVE_INLINE void prefetch_partner(const Partners<Real>& partners, std::size_t n) {
  if (n >= partners.count) return;
  const Real* row = partners.right + partners.words[n] * partners.stride;
  for (std::size_t f = 0; f < partners.width; f += 64 / sizeof(Real)) __builtin_prefetch(row + f);
}

// Copies partner n to `slot` of the gathered rows, and returns its product with `left` if asked.
template <bool WithProduct, class Real>
BNGLOVE_INLINE Real gather(const Partners<Real>& partners, std::size_t n, std::size_t slot,
                           const Real* left) {
  prefetch_partner(partners, n + kPrefetchAhead);
  const Real* from = partners.right + partners.words[n] * partners.stride;
  Real* to = partners.gathered + slot * partners.stride;
  Vector<Real> sum = {};
  for (std::size_t f = 0; f < partners.width; f += kLanes<Real>) {
    const Vector<Real> values = load(from + f);
    store(to + f, values);
    if constexpr (WithProduct) sum += values * load(left + f);
  }
  return WithProduct ? sum_lanes<Real>(sum) : 0;
}

// The place of `word` among rising `words`, or `count`.
inline std::size_t place_of(std::int32_t word, const std::int32_t* words, std::size_t count) {
  if (word < words[0] || word > words[count - 1]) return count;
  std::size_t place = 0;
  while (words[place] < word) ++place;
  return words[place] == word ? place : count;
}

template <class Real>
void sampled_rows(const SampledRows<Real>& tile) {
  constexpr std::size_t kGroup = 3;
  const Partners<Real> partners = tile.partners;
  const std::size_t stride = partners.stride;

  for (std::size_t first = 0; first < partners.count; first += kTileRows) {
    const std::size_t count =
        partners.count - first < kTileRows ? partners.count - first : kTileRows;
    for (std::size_t n = 0; n < count; ++n) gather<false, Real>(partners, first + n, n, nullptr);

    const Product<Real> logs{
        partners.gathered, stride, 1, tile.features, kPanel, tile.rates, kPanel, partners.width};
    multiply<Output::kAssign>(logs, count, tile.n_rows);
    for (std::size_t lane = 0; lane < tile.n_rows; ++lane) {
      const std::size_t own = place_of(tile.rows[lane], partners.words + first, count);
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

    const Product<Real> sums{partners.gathered, 1,      stride, tile.rates, kPanel,
                             tile.sums,         kPanel, count};
    multiply<Output::kAdd>(sums, partners.width, tile.n_rows);
  }
}

template <class Real>
void counted_row(const CountedRow<Real>& row) {
  const Partners<Real> partners = row.partners;
  Real factors[2][kTileRows] = {};  // of the rated sum, and of the pulled sum
  Real shares[kTileRows] = {};
  for (std::size_t n = 0; n < kPrefetchAhead; ++n) prefetch_partner(partners, n);

  for (std::size_t first = 0; first < partners.count; first += kTileRows) {
    const std::size_t count =
        partners.count - first < kTileRows ? partners.count - first : kTileRows;
    for (std::size_t n = 0; n < count; ++n) {
      shares[n] = row.left ? 1 - row.sample_weights[partners.words[first + n]] : 0;
      factors[0][n] = shares[n] != 0 ? gather<true>(partners, first + n, n, row.left)
                                     : gather<false>(partners, first + n, n, row.left);
      factors[1][n] = row.counts[first + n];
    }

    for (std::size_t n = 0; n < count; n += kLanes<Real>) {
      Vector<Real> rates[1] = {load(factors[0] + n) * static_cast<Real>(kLog2E)};
      exp2_in_place<Real, Range::kAny>(rates);
      store(factors[0] + n, rates[0] * load(shares + n));
    }

    const Product<Real> sums{factors[0], kTileRows,       1,    partners.gathered, partners.stride,
                             row.sums,   partners.stride, count};
    multiply<Output::kAdd>(sums, 2, partners.width);
  }
}
