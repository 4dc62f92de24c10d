#include "scanner_oracle.h"
#include "testing.h"

namespace bnglove {
namespace {

TEST(the_scanner_splits_as_plainly) {
  const std::vector<std::string> letters = {"a", "b", "\u00a1", "\u200b", "\u3001", "\U0001F600"};
  Random random(0);
  for (const std::size_t length : {0, 1, 2, 9, 30'000}) {
    std::string text;
    for (std::size_t n = 0; n < length; ++n) {
      const auto& choices = random.below(6) ? letters : kSpaces;
      text += choices[random.below(choices.size())];
    }
    const std::vector<char> exact(text.begin(), text.end());  // no terminator hides an overrun
    expect(scans_as_plainly({exact.data(), exact.size()}), "the ids differ");
  }
}

}  // namespace
}  // namespace bnglove
