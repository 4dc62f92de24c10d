// What every CPU of the architecture has: SSE2 on x86-64, NEON on Arm.
#include "kernels.h"

namespace bnglove::baseline {

constexpr const char* kName = "baseline";
constexpr std::size_t kVectorBytes = 16;
#if defined(__aarch64__)
constexpr std::size_t kAccumulators = 24;
#else
constexpr std::size_t kAccumulators = 9;  // without FMA, products need registers too
#endif

#include "variant.inc"

}  // namespace bnglove::baseline
