// Sums over each word's partners, in which a weighted sample stands for the pairs with no count.
//
//   rate_ij          = exp(l_i . r_j), where l_i[f] = r_i[mirror[f]]
//   rate_weighted_i  = sum_{j != i} w_ij rate_ij r_j
//   count_weighted_i = sum_j X_ij r_j
//
// The words are divided into tiles. Each has a sample of columns with weights v_j, which are 0
// outside it. w_ij is 1 where X_ij > 0, and v_j elsewhere. So `rate_weighted` is a dense part with
// weights v_j, which needs no counts, plus a sparse part with weights 1 - v_j.
//
// One thread sums each row in the order of its columns, so the bits depend neither on the threads
// nor on the other rows of the tile.
#pragma once

#include <cstddef>
#include <cstdint>

#include "model/packed_rows.h"
#include "simd/kernels.h"
#include "threads/workers.h"

namespace bnglove {

// No word may be in two tiles.
template <class Real>
struct Tiling {
  std::size_t n_tiles;
  const std::int64_t* spans;    // [n_tiles][4]: begin and end in `rows`, then in `columns`
  const std::int32_t* rows;     // at most kPanel for a tile
  const std::int32_t* columns;  // rising within a tile
  const Real* weights;          // one for each of `columns`
};

template <class Real>
struct RowSums {
  Real* rate_weighted;   // [n_rows][rate_width]
  Real* count_weighted;  // [n_rows][count_width]
};

// Sets the sums of the words that are both in a tile and among the rows. With `scales`, X_ij is
// replaced by 2 log(1 + X_ij / (scales_i scales_j + 1/2)).
template <class Real>
void sum_rows(const RowFactors<Real>&, const Tiling<Real>&, const PackedRows&, const float* scales,
              const RowSums<Real>&, const Kernels&, Workers&);

}  // namespace bnglove
