#include "kernels.h"

#if defined(__x86_64__)

#if defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx512f,avx512dq,avx512vl,avx2,fma"))), \
                             apply_to = function)
#else
#pragma GCC target("avx512f,avx512dq,avx512vl,avx2,fma")
#endif

namespace bnglove::avx512 {

constexpr const char* kName = "avx512";
constexpr std::size_t kVectorBytes = 64;
constexpr std::size_t kAccumulators = 24;

#include "variant.inc"

}  // namespace bnglove::avx512

#if defined(__clang__)
#pragma clang attribute pop
#endif

#endif
