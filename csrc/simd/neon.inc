// NEON's own instructions, for what the vector extensions would spell in several.

inline float sum_across(float32x4_t x) { return vaddvq_f32(x); }
inline double sum_across(float64x2_t x) { return vaddvq_f64(x); }

// The sums of neighbouring lanes, of two vectors that lie end to end.
inline float32x4_t sum_pairs(float32x4_t a, float32x4_t b) { return vpaddq_f32(a, b); }
inline float64x2_t sum_pairs(float64x2_t a, float64x2_t b) { return vpaddq_f64(a, b); }

// NaN stays.
inline float32x4_t clamp(float32x4_t x, float32x4_t lowest, float32x4_t highest) {
  return vminq_f32(vmaxq_f32(x, lowest), highest);
}
inline float64x2_t clamp(float64x2_t x, float64x2_t lowest, float64x2_t highest) {
  return vminq_f64(vmaxq_f64(x, lowest), highest);
}

// sum + b * factors[Lane]. From the plain expression, GCC would first copy the lane out.
template <std::size_t Lane>
inline float32x4_t add_times_lane(float32x4_t sum, float32x4_t b, float32x4_t factors) {
  return vfmaq_laneq_f32(sum, b, factors, Lane);
}
template <std::size_t Lane>
inline float64x2_t add_times_lane(float64x2_t sum, float64x2_t b, float64x2_t factors) {
  return vfmaq_laneq_f64(sum, b, factors, Lane);
}
