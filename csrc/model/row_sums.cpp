#include "model/row_sums.h"

#include <algorithm>
#include <vector>

#include "simd/memory.h"

namespace bnglove {
namespace {

// Sums are moved to float64 after this many partners, which bounds their rounding.
constexpr std::size_t kRun = 16 * kTileRows;

// A tile's rows go through the partners together, this many bytes of them at a time, so that a
// partner which several share comes from the second cache.
constexpr std::size_t kBytesABlock = 256 * 1024;
constexpr std::size_t kQueue = 128;  // batches, which let the kernel fetch ahead

// Works on one tile after another.
template <class Real>
class TileSummer {
 public:
  TileSummer(const RowFactors<Real>& factors, const PackedRows& counts, const float* scales,
             const PairKernels<Real>& kernels)
      : factors_(factors),
        counts_(counts),
        scales_(scales),
        kernels_(kernels),
        rate_stride_(round_up(factors.rate_width, kRowPadding)),
        sums_stride_(rate_stride_ + round_up(factors.count_width, kRowPadding)) {}

  void sum(const Tiling<Real>& tiling, std::size_t tile, const RowSums<Real>& out) {
    const std::int64_t* span = tiling.spans + 4 * tile;
    const auto is_held = [&](std::size_t word) { return word - counts_.first < counts_.n_rows; };
    n_rows_ = std::copy_if(tiling.rows + span[0], tiling.rows + span[1], rows_, is_held) - rows_;
    if (n_rows_ == 0) return;

    const std::int32_t* columns = tiling.columns + span[2];
    const Real* weights = tiling.weights + span[2];
    const std::size_t n_columns = factors_.rate_width ? span[3] - span[2] : 0;
    prepare();
    sum_sample(columns, weights, n_columns);
    for (std::size_t n = 0; n < n_columns; ++n) sample_weights_[columns[n]] = weights[n];
    sum_counted();
    for (std::size_t n = 0; n < n_columns; ++n) sample_weights_[columns[n]] = 0;
    write(out);
  }

 private:
  void prepare() {
    const std::size_t stride = factors_.stride;
    lefts_.resize(kPanel * stride);
    features_.resize(stride * kPanel);
    gathered_.resize(kTileRows * stride);
    rates_.resize(kTileCells);
    dense_partial_.resize(factors_.rate_width * kPanel);
    dense_total_.assign(factors_.rate_width * kPanel, 0.0);
    sparse_partial_.resize(kPanel * sums_stride_);
    sparse_total_.assign(n_rows_ * sums_stride_, 0.0);
    sample_weights_.resize(factors_.rate_width ? counts_.n_words : 0);

    for (std::size_t lane = 0; lane < n_rows_; ++lane) {
      const Real* own = factors_.right + rows_[lane] * stride;
      for (std::size_t f = 0; f < factors_.log_width; ++f) {
        const Real scaled = own[factors_.mirror[f]] * static_cast<Real>(kLog2E);
        lefts_[lane * stride + f] = features_[f * kPanel + lane] = scaled;
      }
    }
  }

  void sum_sample(const std::int32_t* columns, const Real* weights, std::size_t n_columns) {
    for (std::size_t first = 0; first < n_columns; first += kRun) {
      kernels_.sampled_rows({factors_, std::min(kRun, n_columns - first), columns + first,
                             weights + first, n_rows_, rows_, features_.data(), gathered_.data(),
                             rates_.data(), dense_partial_.data()});
      kernels_.flush(dense_partial_.data(), dense_total_.data(), dense_total_.size());
    }
  }

  void sum_counted() {
    RowReader readers[kPanel];
    std::size_t n_batches[kPanel] = {};
    for (std::size_t lane = 0; lane < n_rows_; ++lane) readers[lane] = {counts_, rows_[lane] + 0u};

    const std::size_t block = 1 + kBytesABlock / (factors_.stride * sizeof(Real));
    for (std::size_t least = 0; least < counts_.n_words;) {
      const std::size_t frontier = least + block;
      least = counts_.n_words;
      for (std::size_t lane = 0; lane < n_rows_; ++lane) {
        RowReader& reader = readers[lane];
        while (!reader.is_done() && reader.column() < frontier) {
          CellBatch<Real>& batch = queue_[n_queued_++];
          batch.lane = lane;
          batch.count = reader.read(batch.words, batch.values);
          std::fill(batch.words + batch.count, batch.words + kBatch, 0);
          batch.ends_run = ++n_batches[lane] % (kRun / kBatch) == 0 || reader.is_done();
          if (n_queued_ == kQueue) empty_queue();
        }
        if (!reader.is_done()) least = std::min(least, reader.column());
      }
    }
    empty_queue();
  }

  void empty_queue() {
    kernels_.counted_rows({factors_, n_queued_, queue_, rows_, lefts_.data(),
                           sample_weights_.data(), scales_, rate_stride_, sums_stride_,
                           sparse_partial_.data(), sparse_total_.data()});
    n_queued_ = 0;
  }

  void write(const RowSums<Real>& out) const {
    for (std::size_t lane = 0; lane < n_rows_; ++lane) {
      const std::size_t row = rows_[lane] - counts_.first;
      const double* sparse = &sparse_total_[lane * sums_stride_];
      for (std::size_t f = 0; f < factors_.rate_width; ++f) {
        const double total = dense_total_[f * kPanel + lane] + sparse[f];
        out.rate_weighted[row * factors_.rate_width + f] = static_cast<Real>(total);
      }
      std::copy_n(sparse + rate_stride_, factors_.count_width,
                  out.count_weighted + row * factors_.count_width);
    }
  }

  RowFactors<Real> factors_;
  PackedRows counts_;
  const float* scales_;
  PairKernels<Real> kernels_;
  std::size_t rate_stride_, sums_stride_;

  std::size_t n_rows_ = 0, n_queued_ = 0;
  std::int32_t rows_[kPanel] = {};
  CellBatch<Real> queue_[kQueue] = {};
  Buffer<Real> lefts_, features_, gathered_, rates_;  // kernels.h has their shapes
  Buffer<Real> dense_partial_, sparse_partial_;       // zero between runs
  Buffer<double> dense_total_, sparse_total_;
  Buffer<Real> sample_weights_;  // zero between tiles
};

}  // namespace

template <class Real>
void sum_rows(const RowFactors<Real>& factors, const Tiling<Real>& tiling, const PackedRows& counts,
              const float* scales, const RowSums<Real>& out, const Kernels& kernels,
              Workers& workers) {
  const TileSummer<Real> fresh(factors, counts, scales, kernels.pairs<Real>());
  std::vector<TileSummer<Real>> summers(workers.size(), fresh);
  workers.for_each(tiling.n_tiles, [&](std::size_t tile, std::size_t worker) {
    summers[worker].sum(tiling, tile, out);
  });
}

template void sum_rows(const RowFactors<float>&, const Tiling<float>&, const PackedRows&,
                       const float*, const RowSums<float>&, const Kernels&, Workers&);
template void sum_rows(const RowFactors<double>&, const Tiling<double>&, const PackedRows&,
                       const float*, const RowSums<double>&, const Kernels&, Workers&);

}  // namespace bnglove
