// Every 64-bit Arm CPU has NEON, so this needs no target pragma.
#include "kernels.h"

#if defined(__aarch64__)

#include <arm_neon.h>

#define BNGLOVE_NEON

namespace bnglove::neon {

constexpr const char* kName = "neon";
constexpr std::size_t kVectorBytes = 16;
// Of 32 registers. Arm multiplies no operand in memory, so a product's factors take the rest.
constexpr std::size_t kAccumulators = 18;

#include "neon.inc"
#include "variant.inc"

}  // namespace bnglove::neon

#endif
