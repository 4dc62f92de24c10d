// The leaf kernels, which exist once for each instruction set, and the choice among them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "training.h"
#include "word_steps.h"

namespace bnglove {

// A tile is kTileRows x kPanel pairs of words. Both divide by every register block.
constexpr std::size_t kPanel = 96;
constexpr std::size_t kTileRows = 48;
constexpr std::size_t kTileCells = kTileRows * kPanel;

constexpr double kLog2E = 1.4426950408889634;
constexpr double kLn2 = 0.6931471805599453;
constexpr double kNoPair = -1e30;  // a log rate whose rate is exactly zero

// 2^x is a normal number for every x this close to zero.
template <class Real>
constexpr double kSafeExponent = std::is_same_v<Real, float> ? 120 : 1000;

// out[r][c] (+)= sum_k a[r * a_row + k * a_depth] * b[k][c]. Entries of `a` are broadcast,
// so it may be transposed; rows of `b` and `out` hold whole vectors.
template <class Real>
struct Product {
  const Real* a;
  std::size_t a_row;
  std::size_t a_depth;
  const Real* b;
  std::size_t b_stride;
  Real* out;
  std::size_t out_stride;
  std::size_t depth;
};

// The counts above the diagonal in one tile, in one of two forms.
struct TileCounts {
  const float* dense = nullptr;          // [kTileRows][kPanel], or null
  const std::uint16_t* cells = nullptr;  // [n_cells], row * kPanel + column
  const double* values = nullptr;        // [n_cells]
  std::size_t n_cells = 0;
};

// One tile of the sums that pair_sums.h defines. Offsets and `column_features` are scaled by
// log2(e). Rows of `*_words` are zero-padded to whole vectors. No two buffers may alias.
template <class Real>
struct PairTile {
  std::size_t n_rows;
  std::size_t n_columns;
  std::ptrdiff_t diagonal;  // first row's word minus first column's; row r pairs with c > r + this
  std::size_t n_shared;     // D
  std::size_t n_extra;      // E
  std::size_t extra_start;  // where the extra features begin in a word's row
  std::size_t stride;       // length of a word's row
  bool with_products;
  bool in_safe_range;  // no masked pair, and every log2 rate within kSafeExponent

  TileCounts counts;
  const Real* row_offsets;      // [n_rows]
  const Real* column_offsets;   // [kPanel], kNoPair past n_columns
  const Real* row_words;        // [n_rows][stride]: u, then R
  const Real* column_words;     // [n_columns][stride]: u, then R
  const Real* column_features;  // [D + E][kPanel]: u, then L

  Real* scratch;          // [kTileRows][kPanel]
  Real* row_totals;       // += [n_rows]
  Real* row_products;     // += [n_rows][stride]
  Real* column_totals;    // += [kPanel]
  Real* column_products;  // += [D + E][kPanel]
};

// One panel of words under the mixture: sum_i log sum_k exp(z_ik), where
// z_ik = constant_k - precision_k |x_i - centre_k|^2 / 2, and r_ik = softmax_k(z_ik).
struct MixturePanel {
  std::size_t n_words;
  std::size_t n_dims;
  std::size_t n_clusters;

  const double* vectors;     // [D][kPanel], finite past n_words
  const double* centres;     // [K][D]
  const double* constants;   // [K]
  const double* precisions;  // [K]

  double* scratch;          // [2][K][kPanel]
  double* vector_gradient;  // = [D][kPanel]; null for the value alone
  double* centre_gradient;  // = [K][D]
  double* sizes;            // = [K], sum_i r_ik
  double* spreads;          // = [K], sum_i r_ik precision_k |x_i - centre_k|^2
};

// Rows of the factors in row_sums.h are padded to this, which is whole vectors in any variant.
constexpr std::size_t kRowPadding = 16;

// The words' r. The log rates and the two sums each use some of the first features.
template <class Real>
struct RowFactors {
  std::size_t stride;          // a multiple of kRowPadding, and no less than any width
  const Real* right;           // [V][stride]
  const std::int32_t* mirror;  // [log_width]
  std::size_t log_width;
  std::size_t rate_width;
  std::size_t count_width;
};

// sums_i += sum_{j != i} weight_j 2^(features_i . r_j) r_j, over rising columns j.
template <class Real>
struct SampledRows {
  RowFactors<Real> factors;
  std::size_t n_columns;
  const std::int32_t* columns;  // [n_columns]
  const Real* weights;          // [n_columns]
  std::size_t n_rows;
  const std::int32_t* rows;  // [n_rows]
  const Real* features;      // [log_width][kPanel]
  Real* gathered;            // scratch, [kTileRows][stride]
  Real* rates;               // scratch, [kTileRows][kPanel]
  Real* sums;                // += [rate_width][kPanel]
};

constexpr std::size_t kBatch = 16;

// Cells of one row, whose partners stay in the first cache between their two uses.
template <class Real>
struct CellBatch {
  std::int32_t words[kBatch];  // past `count`, any words
  Real values[kBatch];
  std::uint32_t count;
  std::uint32_t lane;  // the row's place in its tile
  bool ends_run;       // whether `partial` then goes into `total`
};

// A row's first sums += sum_j (1 - sample_weight_j) 2^(left . r_j) r_j, and those from
// `counts_start` on += sum_j value_j r_j.
template <class Real>
struct CountedRows {
  RowFactors<Real> factors;
  std::size_t n_batches;
  const CellBatch<Real>* batches;
  const std::int32_t* rows;    // [lanes]
  const Real* lefts;           // [lanes][stride], zero past log_width
  const Real* sample_weights;  // [V]
  const float* scales;         // [V] or null, as in row_sums.h
  std::size_t counts_start;
  std::size_t sums_stride;
  Real* partial;  // [lanes][sums_stride]
  double* total;  // [lanes][sums_stride]
};

struct WeightedRows {
  const float* rows;   // [V][stride]
  std::size_t stride;  // a multiple of kRowPadding
  std::size_t count;
  const std::int32_t* words;  // [count]
  const float* amounts;       // [count]
};

template <class Real>
struct PairKernels {
  // Returns sum X_ij u_i . u_j over the tile.
  double (*tile)(const PairTile<Real>&);
  // total += partial, then partial = 0.
  void (*flush)(Real* partial, double* total, std::size_t n);
  void (*sampled_rows)(const SampledRows<Real>&);
  void (*counted_rows)(const CountedRows<Real>&);
  void (*add_product)(const Product<Real>&, std::size_t n_rows, std::size_t n_columns);
  void (*exponentiate)(Real* values, std::size_t n);  // in place
  void (*step_word)(const WordSteps<Real>&, std::size_t word);
};

struct Kernels {
  const char* name;
  std::size_t vector_bytes;
  PairKernels<float> single_precision;
  PairKernels<double> double_precision;
  double (*mixture)(const MixturePanel&);
  void (*add_weighted_rows)(const WeightedRows&, float* out);
  // Writes the values in eight bits, and returns the step between two codes.
  float (*code_row)(const float* values, std::size_t n, std::int8_t* codes);
  TrainingKernels training;

  template <class Real>
  const PairKernels<Real>& pairs() const {
    if constexpr (std::is_same_v<Real, float>) {
      return single_precision;
    } else {
      return double_precision;
    }
  }
};

// Those that this CPU can run, fastest first.
std::vector<const Kernels*> supported_kernels();

// Throws std::invalid_argument if this CPU has no variant of that name.
const Kernels& kernels_named(const std::string& name);

}  // namespace bnglove
