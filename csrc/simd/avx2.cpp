#include "kernels.h"

#if defined(__x86_64__)

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma"))), apply_to = function)
#else
#pragma GCC target("avx2,fma")
#endif

namespace bnglove::avx2 {

constexpr const char* kName = "avx2";
constexpr std::size_t kVectorBytes = 32;
constexpr std::size_t kAccumulators = 12;

#include "variant.inc"

}  // namespace bnglove::avx2

#if defined(__clang__)
#pragma clang attribute pop
#endif

#endif
