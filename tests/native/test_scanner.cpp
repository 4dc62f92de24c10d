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

TEST(words_are_the_same_in_every_block) {
  const std::string text = "é\u0301's 1,1. א' #a한語 a://b www.a.b/é a@b.c international\n";
  const std::string words = "é\u0301's|1,1|א'|#a|한|語|international|\n|";
  std::string many_texts, many_words;
  for (int n = 0; n < 5000; ++n) many_texts += text, many_words += words;
  expect(words_of(many_texts) == many_words, "the words differ");
}

TEST(text_that_is_cut_anywhere_is_safe) {
  const std::string text = "#é'\u0301 א'\u0301 a.bc/語 1,\u0301 @\U0001F600 a@b.c a://é";
  for (std::size_t start = 0; start < text.size(); ++start) {
    for (std::size_t end = start; end <= text.size(); ++end) {
      const std::vector<char> exact(text.begin() + start, text.begin() + end);
      const std::string words = words_of({exact.data(), exact.size()});
      expect(words.size() <= 2 * exact.size(), "there are more words than text");
    }
  }
}

}  // namespace
}  // namespace bnglove
