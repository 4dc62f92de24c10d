#include <stdexcept>

#include "kernels.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace bnglove {

// clang-format off
namespace avx512 { extern const Kernels kKernels; }
namespace avx2 { extern const Kernels kKernels; }
namespace neon { extern const Kernels kKernels; }
namespace baseline { extern const Kernels kKernels; }
// clang-format on

namespace {

#if defined(__x86_64__)

bool has_all(unsigned flags, unsigned wanted) { return (flags & wanted) == wanted; }

// The CPU must have the instructions, and the system must save their registers. This asks the CPU
// itself, since __builtin_cpu_supports needs a library that Clang lacks on some systems.
std::vector<const Kernels*> special_kernels() {
  constexpr unsigned kYmmState = 0x06, kZmmState = 0xe6;  // bits of XCR0
  unsigned a, extended, basic, c, d, saved;
  if (!__get_cpuid(1, &a, &c, &basic, &d) || !has_all(basic, bit_OSXSAVE | bit_FMA)) return {};
  if (!__get_cpuid_count(7, 0, &a, &extended, &c, &d)) return {};
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));

  if (!has_all(extended, bit_AVX2) || !has_all(saved, kYmmState)) return {};
  if (has_all(extended, bit_AVX512F | bit_AVX512DQ | bit_AVX512VL) && has_all(saved, kZmmState)) {
    return {&avx512::kKernels, &avx2::kKernels};
  }
  return {&avx2::kKernels};
}

#elif defined(__aarch64__)
std::vector<const Kernels*> special_kernels() { return {&neon::kKernels}; }
#else
std::vector<const Kernels*> special_kernels() { return {}; }
#endif

}  // namespace

std::vector<const Kernels*> supported_kernels() {
  static const std::vector<const Kernels*> special = special_kernels();  // cpuid is slow in a VM
  std::vector<const Kernels*> supported = special;
  supported.push_back(&baseline::kKernels);
  return supported;
}

const Kernels& kernels_named(const std::string& name) {
  for (const Kernels* kernels : supported_kernels()) {
    if (name == kernels->name) return *kernels;
  }
  throw std::invalid_argument("this CPU has no SIMD variant named '" + name + "'");
}

}  // namespace bnglove
