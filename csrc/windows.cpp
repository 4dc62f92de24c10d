#include "windows.h"

#include <algorithm>

#include "memory.h"

namespace bnglove {
namespace {

// Rows that step together do not see each other's steps, so too many would overshoot.
constexpr std::size_t kMostInputs = 10;
constexpr std::size_t kMostTargets = 24;

// Some of a word's targets.
struct TargetRun {
  float* const* rows;
  const float* labels;
  std::size_t count;
};

class Predictor {
 public:
  Predictor(const Table& inputs, const TrainingKernels& kernels)
      : width_(inputs.width),
        stride_(inputs.stride),
        kernels_(kernels),
        steps_(kMostInputs * stride_),
        mean_(stride_) {}

  void from_each(const std::vector<float*>& inputs, const TargetRun& targets, float rate) {
    for (std::size_t first = 0; first < inputs.size(); first += kMostInputs) {
      const std::size_t count = std::min(kMostInputs, inputs.size() - first);
      step(&inputs[first], count, targets, rate);
      for (std::size_t i = 0; i < count; ++i) {
        kernels_.add_row(inputs[first + i], &steps_[i * stride_], 1, width_);
      }
    }
  }

  void from_mean(const std::vector<float*>& inputs, const TargetRun& targets, float rate) {
    float* mean = mean_.data();
    std::fill_n(mean, width_, 0.0f);
    for (const float* input : inputs) kernels_.add_row(mean, input, 1.0f / inputs.size(), width_);
    step(&mean, 1, targets, rate);
    for (float* input : inputs) kernels_.add_row(input, steps_.data(), 1, width_);
  }

  double mean_error() const { return n_scores_ ? error_ / n_scores_ : 0; }

 private:
  void step(float* const* inputs, std::size_t count, const TargetRun& targets, float rate) {
    const std::size_t n_targets = targets.count;
    slopes_.resize(std::max(slopes_.size(), count * n_targets + kRowPadding));
    error_ += kernels_.logistic_step({width_, stride_, count, inputs, n_targets, targets.rows,
                                      targets.labels, rate, slopes_.data(), steps_.data()});
    n_scores_ += count * n_targets;
  }

  std::size_t width_, stride_;
  const TrainingKernels& kernels_;
  Buffer<float> steps_, mean_, slopes_;
  double error_ = 0;
  std::size_t n_scores_ = 0;
};

void train_document(const WindowPass& pass, std::size_t begin, std::size_t end, const Loss& loss,
                    Random& random, Predictor& predictor) {
  const auto input = [&](std::size_t row) { return pass.inputs.data + row * pass.inputs.stride; };
  const float fall = (pass.first_rate - pass.last_rate) / pass.n_tokens;
  std::vector<float*> neighbours;
  Targets targets, coming;  // chosen a token ahead, so that their rows are in cache in time
  loss.choose(pass.tokens[begin], pass.outputs, random, coming);

  for (std::size_t at = begin; at < end; ++at) {
    std::swap(targets, coming);
    if (at + 1 < end) loss.choose(pass.tokens[at + 1], pass.outputs, random, coming);
    if (const std::size_t entering = at + pass.window + 1; entering < end) {
      prefetch_row(input(pass.tokens[entering]), pass.inputs.width);
    }

    const std::size_t reach = 1 + random.below(pass.window);
    neighbours.clear();
    for (std::size_t n = at - std::min(reach, at - begin); n < std::min(at + reach + 1, end); ++n) {
      if (n == at) continue;
      neighbours.push_back(input(pass.tokens[n]));
      if (pass.extras) neighbours.push_back(input(pass.extras[n]));
    }

    const float rate = pass.first_rate - fall * at;
    for (std::size_t first = 0; first < targets.rows.size(); first += kMostTargets) {
      const TargetRun run{&targets.rows[first], &targets.labels[first],
                          std::min(kMostTargets, targets.rows.size() - first)};
      if (pass.from_mean) {
        predictor.from_mean(neighbours, run, rate);
      } else {
        predictor.from_each(neighbours, run, rate);
      }
    }
  }
}

}  // namespace

double train_windows(const WindowPass& pass, const Loss& loss, const TrainingKernels& kernels) {
  Random random(pass.seed);
  Predictor predictor(pass.inputs, kernels);
  const std::size_t n_words = loss.n_words();
  for (std::size_t begin = 0, end = 0; begin < pass.n_tokens; begin = ++end) {
    while (end < pass.n_tokens && pass.tokens[end] < n_words) ++end;
    if (end - begin > 1) train_document(pass, begin, end, loss, random, predictor);
  }
  return predictor.mean_error();
}

}  // namespace bnglove
