// The counts of some text times the words' features, without the counts:
//
//   sums_i += sum_j X_ij features_j, where a word's own cell counts twice.
//
// The words of a window lie together in the text, so their features come from the first cache.
#pragma once

#include <cstddef>
#include <cstdint>

#include "simd/kernels.h"

namespace bnglove {

struct Windows {
  std::size_t n_tokens;
  const std::int32_t* tokens;  // a negative one ends a document
  std::size_t reach;
  const float* weights;  // [reach], by distance
  bool is_binary;        // whether a pair counts once a document, with its largest weight
};

// `features` is [n_words][stride], and a word's sums are in row places[word] of `sums`. A gap is a
// word whose features are zero.
void add_window_sums(const Windows&, std::size_t n_words, std::size_t stride, const float* features,
                     const std::int32_t* places, float* sums, const Kernels&);

}  // namespace bnglove
