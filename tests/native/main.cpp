#include <cstdio>

#include "testing.h"

int main() {
  int n_failed = 0;
  for (const bnglove::Kernels* kernels : bnglove::supported_kernels()) {
    for (const bnglove::Test& test : bnglove::all_tests()) {
      try {
        test.run(*kernels);
      } catch (const std::exception& error) {
        std::printf("FAILED %s, %s: %s\n", test.name, kernels->name, error.what());
        ++n_failed;
      }
    }
    std::printf("%s: ran %zu tests\n", kernels->name, bnglove::all_tests().size());
  }
  return n_failed > 0;
}
