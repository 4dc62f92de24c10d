// The scanner against a plain search for each kind of whitespace.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "text/scanner.h"

namespace bnglove {

inline const std::vector<std::string> kSpaces = {
    "\t",     "\n",     "\v",     "\f",     "\r",     "\x1c",   "\x1d",   "\x1e",
    "\x1f",   " ",      "\u0085", "\u00a0", "\u1680", "\u2000", "\u2001", "\u2002",
    "\u2003", "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200a",
    "\u2028", "\u2029", "\u202f", "\u205f", "\u3000"};

// For valid UTF-8, which is all that Python hands over.
inline bool scans_as_plainly(std::string_view text) {
  std::map<std::string, std::int32_t> numbers;
  std::vector<std::int32_t> ids;
  std::string word;
  const auto end_word = [&] {
    if (!word.empty()) ids.push_back(numbers.emplace(word, numbers.size()).first->second);
    word.clear();
  };
  for (std::size_t at = 0; at < text.size();) {
    std::size_t gap = 0;
    for (const std::string& space : kSpaces) {
      if (text[at] == space[0] && text.substr(at, space.size()) == space) gap = space.size();
    }
    if (gap) end_word();
    if (text[at] == '\n') ids.push_back(kEndOfDocument);
    if (!gap) word += text[at];
    at += gap ? gap : 1;
  }
  end_word();

  ScannedText piece = scan_text(text);
  WordTable words;
  std::vector<std::int32_t> found(piece.ids.size());
  merge_words(piece, words);
  renumber(piece, found.data());
  for (const auto& [spelling, id] : numbers) {
    if (found == ids && words.word(id) != spelling) return false;
  }
  return found == ids;
}

// Enough classes to reach every rule. The tests in Python compare Unicode's own with ICU.
inline const std::vector<std::uint8_t> kSomeClasses = [] {
  std::vector<std::uint8_t> classes(kCodePoints, kOther);
  for (char letter = 'a'; letter <= 'z'; ++letter) classes[letter] = classes[letter - 32] = kLetter;
  for (const auto& [code, kind] : std::map<char32_t, Class>{{U'é', kLetter},
                                                            {U'א', kHebrewLetter},
                                                            {U'1', kNumeric},
                                                            {U'한', kHangul},
                                                            {U'語', kUnspaced},
                                                            {U'_', kExtendNumLet},
                                                            {U'\u0301', kExtend},
                                                            {U':', kMidLetter},
                                                            {U',', kMidNum},
                                                            {U'.', kMidNumLet},
                                                            {U'\'', kSingleQuote},
                                                            {U'"', kDoubleQuote},
                                                            {U'#', kSign},
                                                            {U'@', kSign}}) {
    classes[code] = kind;
  }
  return classes;
}();

// The words of any bytes, with a bar after each.
inline std::string words_of(std::string_view text) {
  const std::string kept = without_links(text, kSomeClasses.data());
  const std::vector<char> exact(kept.begin(), kept.end());
  const ScannedText piece = scan_words({exact.data(), exact.size()}, kSomeClasses.data());
  std::string words;
  for (const std::int32_t id : piece.ids) {
    words.append(id == kEndOfDocument ? "\n" : piece.words.word(id)) += '|';
  }
  return words;
}

}  // namespace bnglove
