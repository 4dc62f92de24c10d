// What the compiler makes of the vector extensions for any CPU: on x86-64, that is SSE2.
#include "kernels.h"

namespace bnglove::baseline {

constexpr const char* kName = "baseline";
constexpr std::size_t kVectorBytes = 16;
constexpr std::size_t kAccumulators = 9;  // without FMA, products need registers too

#include "variant.inc"

}  // namespace bnglove::baseline
