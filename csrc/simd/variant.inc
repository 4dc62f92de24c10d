// The one SIMD source. Each variant's file includes it inside a namespace of its own, after
// all standard headers and under its target pragma: only this code gets the instructions, and
// the linker has no shared symbol to confuse. The file defines kName, kVectorBytes and
// kAccumulators, the number of registers that a matrix product may fill with sums.

// clang-format off
#include "vector.inc"
#if defined(BNGLOVE_NEON)
#include "lane_products.inc"
#endif
#include "matmul.inc"
#include "pair_tile.inc"
#include "row_tile.inc"
#include "window_rows.inc"
#include "mixture_panel.inc"
#include "word_steps.inc"
#include "logistic.inc"
#include "adagrad.inc"
#include "distances.inc"
// clang-format on

template <class Real>
constexpr PairKernels<Real> kPairKernels{pair_tile<Real>,
                                         flush<Real>,
                                         sampled_rows<Real>,
                                         counted_rows<Real>,
                                         multiply<Output::kAdd, Real>,
                                         exp_in_place<Real>,
                                         step_word<Real>};

extern const Kernels kKernels;
const Kernels kKernels{kName,
                       kVectorBytes,
                       kPairKernels<float>,
                       kPairKernels<double>,
                       mixture_panel,
                       add_weighted_rows,
                       code_row,
                       {logistic_step, add_row, cell_steps, swivel_block, distance_batch}};
