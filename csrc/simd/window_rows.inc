// The inner loops of window_sums.h.

// out += sum_n amounts[n] rows[words[n]], from feature f on, in bands of Vectors and then of fewer.
template <std::size_t Vectors>
BNGLOVE_INLINE void add_bands(const WeightedRows& given, std::size_t f, float* out) {
  constexpr std::size_t L = kLanes<float>;
  for (; f + Vectors * L <= given.stride; f += Vectors * L) {
    Vector<float> band[Vectors] = {};
    for (std::size_t n = 0; n < given.count; ++n) {
      const float* row = given.rows + given.words[n] * given.stride + f;
      BNGLOVE_UNROLL
      for (std::size_t v = 0; v < Vectors; ++v) band[v] += given.amounts[n] * load(row + v * L);
    }
    BNGLOVE_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) put<Output::kAdd>(out + f + v * L, band[v]);
  }
  if constexpr (Vectors > 1) add_bands<Vectors - 1>(given, f, out);
}

inline void add_weighted_rows(const WeightedRows& given, float* out) {
  add_bands<8>(given, 0, out);
}

inline float code_row(const float* values, std::size_t n, std::int8_t* __restrict codes) {
  std::int32_t largest = 0;  // the bits of a magnitude, which the compiler may compare in any order
  for (std::size_t f = 0; f < n; ++f) {
    std::int32_t bits;
    std::memcpy(&bits, values + f, sizeof bits);
    bits &= 0x7fffffff;
    largest = bits > largest ? bits : largest;
  }
  float step;
  std::memcpy(&step, &largest, sizeof step);
  step /= 127;
  if (!(step > 1e-30f && step < 1e30f)) {  // zeros, or an overflow
    std::memset(codes, 0, n);
    return 0;
  }
  const float inverse = 1 / step;
  for (std::size_t f = 0; f < n; ++f) {
    codes[f] = static_cast<std::int8_t>(static_cast<int>(values[f] * inverse + 128.5f) - 128);
  }
  return step;
}
