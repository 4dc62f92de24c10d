#include "model/window_sums.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace bnglove {
namespace {

constexpr std::size_t kFetchAhead = 4;  // tokens, beyond the window
constexpr std::size_t kNone = ~std::size_t{0};

class WindowSummer {
 public:
  WindowSummer(const Windows& windows, std::size_t n_words, std::size_t stride,
               const float* features, const std::int32_t* places, float* sums,
               const Kernels& kernels)
      : reach_(windows.reach),
        stride_(stride),
        features_(features),
        places_(places),
        sums_(sums),
        add_(kernels.add_weighted_rows),
        around_(2 * reach_ + 1),
        firsts_(windows.is_binary ? n_words : 0, kNone),
        largest_(firsts_.size()) {
    for (std::size_t d = 0; d < reach_; ++d) {
      around_[reach_ - 1 - d] = around_[reach_ + 1 + d] = windows.weights[d];
    }
  }

  void add_all_pairs(const std::int32_t* tokens, std::size_t n) {
    for (std::size_t at = 0; at < n; ++at) {
      const std::size_t coming = tokens[std::min(at + reach_ + kFetchAhead, n - 1)];
      for (std::size_t f = 0; f < stride_; f += kRowPadding) {
        __builtin_prefetch(features_ + coming * stride_ + f);
        __builtin_prefetch(sums_of(coming) + f);
      }
      const std::size_t first = at - std::min(at, reach_), end = std::min(at + reach_ + 1, n);
      add_({features_, stride_, end - first, tokens + first, &around_[reach_ + first - at]},
           sums_of(tokens[at]));
    }
  }

  void add_distinct_pairs(const std::int32_t* tokens, std::size_t n) {
    nexts_.resize(n);  // the next position of the same word
    for (std::size_t at = n; at-- > 0;) nexts_[at] = std::exchange(firsts_[tokens[at]], at);

    for (std::size_t start = 0; start < n; ++start) {
      const std::int32_t word = tokens[start];
      std::size_t n_partners = 0;
      for (std::size_t at = std::exchange(firsts_[word], kNone); at != kNone; at = nexts_[at]) {
        const std::size_t end = std::min(at + reach_ + 1, n);
        if (partners_.size() < n_partners + around_.size()) {
          partners_.resize(2 * (n_partners + around_.size()));
        }
        for (std::size_t other = at - std::min(at, reach_); other < end; ++other) {
          float& largest = largest_[tokens[other]];
          const float weight = around_[reach_ + other - at];
          partners_[n_partners] = tokens[other];
          n_partners += (largest == 0) & (weight > 0);
          largest = std::max(largest, weight);
        }
      }
      if (n_partners == 0) continue;
      largest_[word] *= 2;
      amounts_.resize(partners_.size());
      for (std::size_t k = 0; k < n_partners; ++k) {
        amounts_[k] = std::exchange(largest_[partners_[k]], 0.f);
      }
      add_({features_, stride_, n_partners, partners_.data(), amounts_.data()}, sums_of(word));
    }
  }

 private:
  float* sums_of(std::size_t word) const { return sums_ + places_[word] * stride_; }

  std::size_t reach_, stride_;
  const float* features_;
  const std::int32_t* places_;
  float* sums_;
  void (*add_)(const WeightedRows&, float*);

  std::vector<float> around_;                // the weights of a window, with 0 at its centre
  std::vector<std::size_t> firsts_, nexts_;  // kNone between documents
  std::vector<float> largest_, amounts_;     // the first is zero between words
  std::vector<std::int32_t> partners_;
};

}  // namespace

void add_window_sums(const Windows& windows, std::size_t n_words, std::size_t stride,
                     const float* features, const std::int32_t* places, float* sums,
                     const Kernels& kernels) {
  WindowSummer summer(windows, n_words, stride, features, places, sums, kernels);
  const std::int32_t* last = windows.tokens + windows.n_tokens;
  for (const std::int32_t* first = windows.tokens; first < last;) {
    const std::int32_t* end = std::find_if(first, last, [](std::int32_t id) { return id < 0; });
    windows.is_binary ? summer.add_distinct_pairs(first, end - first)
                      : summer.add_all_pairs(first, end - first);
    first = end + (end < last);
  }
}

}  // namespace bnglove
