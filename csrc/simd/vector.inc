// Vectors of kVectorBytes, on the vector extensions of GCC and Clang.

#define BNGLOVE_INLINE inline __attribute__((always_inline))
#define BNGLOVE_UNROLL _Pragma("GCC unroll 24")

template <class T, std::size_t Bytes>
struct VectorType {
  typedef T type __attribute__((vector_size(Bytes)));
};

template <class T, std::size_t Bytes = kVectorBytes>
using Vector = typename VectorType<T, Bytes>::type;

template <class Real>
constexpr std::size_t kLanes = kVectorBytes / sizeof(Real);

template <class Real>
BNGLOVE_INLINE Vector<Real> load(const Real* from) {
  Vector<Real> vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

// GCC turns a list of lanes into one instruction, and __builtin_convertvector into five.
template <class Real, std::size_t... Lane>
BNGLOVE_INLINE Vector<Real> load_floats(const float* from, std::index_sequence<Lane...>) {
  return Vector<Real>{from[Lane]...};
}

template <class Real>
BNGLOVE_INLINE Vector<Real> load_floats(const float* from) {
  if constexpr (std::is_same_v<Real, float>) {
    return load(from);
  } else {
    return load_floats<Real>(from, std::make_index_sequence<kLanes<Real>>());
  }
}

template <class Real>
BNGLOVE_INLINE void store(Real* to, Vector<Real> vector) {
  std::memcpy(to, &vector, sizeof vector);
}

template <class Real, std::size_t Bytes = kVectorBytes>
BNGLOVE_INLINE Real sum_lanes(Vector<Real, Bytes> vector) {
#if defined(BNGLOVE_NEON)
  if constexpr (Bytes == kVectorBytes) return sum_across(vector);
#endif
  if constexpr (Bytes == 2 * sizeof(Real)) {
    return vector[0] + vector[1];
  } else {
    Vector<Real, Bytes / 2> halves[2];
    std::memcpy(halves, &vector, sizeof vector);
    return sum_lanes<Real, Bytes / 2>(halves[0] + halves[1]);
  }
}

// Every other lane of two vectors that lie end to end, from lane First.
template <std::size_t First, class Real, std::size_t... Lane>
BNGLOVE_INLINE Vector<Real> alternate_lanes(Vector<Real> a, Vector<Real> b,
                                            std::index_sequence<Lane...>) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, (First + 2 * Lane)...);
#else
  using Index = std::conditional_t<sizeof(Real) == 4, std::int32_t, std::int64_t>;
  return __builtin_shuffle(a, b, Vector<Index>{First + 2 * Lane...});
#endif
}

// Lane k is the sum of the lanes of vectors[k], of which there are kLanes.
template <class Real, std::size_t N = kLanes<Real>>
BNGLOVE_INLINE Vector<Real> sum_lanes_of_each(const Vector<Real>* vectors) {
  if constexpr (N == 1) {
    return vectors[0];
  } else {
    const Vector<Real> a = sum_lanes_of_each<Real, N / 2>(vectors);
    const Vector<Real> b = sum_lanes_of_each<Real, N / 2>(vectors + N / 2);
#if defined(BNGLOVE_NEON)
    return sum_pairs(a, b);
#else
    constexpr auto lanes = std::make_index_sequence<kLanes<Real>>();
    return alternate_lanes<0, Real>(a, b, lanes) + alternate_lanes<1, Real>(a, b, lanes);
#endif
  }
}

// The polynomials interpolate 2^r at the Chebyshev nodes of [-1/2, 1/2]. Their relative
// errors are 1.0e-7 and 2.9e-16.
template <class Real>
struct Exp2Constants;

template <>
struct Exp2Constants<float> {
  using Bits = std::uint32_t;
  static constexpr int kMantissaBits = 23;
  static constexpr float kBias = 127;
  static constexpr float kRounder = 0x1.8p23f;
  static constexpr int kDegree = 5;
  static constexpr float kPolynomial[] = {1.0000000754548972f,   0.6931471880262288f,
                                          0.2402210748530834f,   0.05550357114219078f,
                                          0.009676031918322054f, 0.0013390863364671234f};
};

template <>
struct Exp2Constants<double> {
  using Bits = std::uint64_t;
  static constexpr int kMantissaBits = 52;
  static constexpr double kBias = 1023;
  static constexpr double kRounder = 0x1.8p52;
  static constexpr int kDegree = 10;
  static constexpr double kPolynomial[] = {1.0,
                                           0.69314718055995,
                                           0.24022650695910097,
                                           0.05550410866444772,
                                           0.009618129107606888,
                                           0.0013333558230164974,
                                           0.0001540353044173605,
                                           1.5252657260200837e-05,
                                           1.321544258792169e-06,
                                           1.0208690299958306e-07,
                                           7.072585949269224e-09};
};

// Whether arguments may be of any size, or are known to lie within kSafeExponent of zero.
enum class Range { kAny, kSafe };

// x = 2^x = 2^n 2^r, with n = round(x), for N vectors in step: one alone would wait on its own
// chain of multiplications. Gives 0 and infinity past the exponent's range; NaN stays.
template <class Real, Range Arguments, std::size_t N>
BNGLOVE_INLINE void exp2_in_place(Vector<Real> (&x)[N]) {
  using Constants = Exp2Constants<Real>;
  using Bits = Vector<typename Constants::Bits>;
  const Vector<Real> lowest = Vector<Real>{} - Constants::kBias;
  const Vector<Real> highest = Vector<Real>{} + (Constants::kBias + 1);
  constexpr Real shifter = Constants::kRounder + Constants::kBias;

  Vector<Real> power[N];
  Vector<Real> r[N];
  BNGLOVE_UNROLL
  for (std::size_t v = 0; v < N; ++v) {
    if constexpr (Arguments == Range::kAny) {
#if defined(BNGLOVE_NEON)
      x[v] = clamp(x[v], lowest, highest);
#else
      x[v] = lowest > x[v] ? lowest : x[v];
      x[v] = highest < x[v] ? highest : x[v];
#endif
    }
    // The addition rounds, and leaves n + bias in the low bits of the mantissa.
    const Vector<Real> shifted = x[v] + shifter;
    r[v] = x[v] - (shifted - shifter);
    power[v] = (Vector<Real>)((Bits)shifted << Constants::kMantissaBits);
    x[v] = Vector<Real>{} + Constants::kPolynomial[Constants::kDegree];
  }
  BNGLOVE_UNROLL
  for (int k = Constants::kDegree - 1; k >= 0; --k) {
    BNGLOVE_UNROLL
    for (std::size_t v = 0; v < N; ++v) x[v] = x[v] * r[v] + Constants::kPolynomial[k];
  }
  BNGLOVE_UNROLL
  for (std::size_t v = 0; v < N; ++v) x[v] *= power[v];
}

template <class Real>
void exp_in_place(Real* values, std::size_t n) {
  constexpr std::size_t kVectors = 6, kStep = kVectors * kLanes<Real>;
  for (std::size_t first = 0; first < n; first += kStep) {
    Vector<Real> x[kVectors] = {};
    const std::size_t n_bytes = (n - first < kStep ? n - first : kStep) * sizeof(Real);
    std::memcpy(x, values + first, n_bytes);
    BNGLOVE_UNROLL
    for (std::size_t v = 0; v < kVectors; ++v) x[v] *= static_cast<Real>(kLog2E);
    exp2_in_place<Real, Range::kAny>(x);
    std::memcpy(values + first, x, n_bytes);
  }
}

// log x = n log 2 + 2 atanh((f - 1) / (f + 1)), for a positive x = 2^n f with f within a factor of
// sqrt 2 from 1. Four terms of the series are as good as float32.
BNGLOVE_INLINE Vector<float> logarithm(Vector<float> x) {
  using Bits = Vector<std::int32_t>;
  constexpr std::int32_t kRootOfHalf = 0x3f3504f3;
  const Bits n = ((Bits)x - kRootOfHalf) >> 23;
  const Vector<float> f = (Vector<float>)((Bits)x - n * (1 << 23));
  const Vector<float> t = (f - 1) / (f + 1), square = t * t;
  const Vector<float> series = 2 + square * (2.f / 3 + square * (2.f / 5 + square * (2.f / 7)));
  return __builtin_convertvector(n, Vector<float>) * static_cast<float>(kLn2) + t * series;
}
