// Splits UTF-8 text into words, and numbers them. Any bytes are safe to pass.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "text/word_table.h"

namespace bnglove {

// What a character is to a word. The names are the values of Unicode's Word_Break, but for kHangul
// and kUnspaced, whose runs stay whole, and kSign, which begins a mention or a hashtag.
enum Class : std::uint8_t {
  kOther,
  kLetter,
  kHebrewLetter,
  kNumeric,
  kHangul,
  kUnspaced,
  kExtendNumLet,
  kExtend,
  kMidLetter,
  kMidNum,
  kMidNumLet,
  kSingleQuote,
  kDoubleQuote,
  kSign,
};

constexpr std::size_t kCodePoints = 0x110000;
using Classes = const std::uint8_t*;  // one for each code point

// A piece of text with a numbering of its own, so that pieces can be scanned side by side.
struct ScannedText {
  WordTable words;
  std::vector<std::int32_t> ids;  // kEndOfDocument for each '\n'
  std::vector<std::int32_t> merged_by_id_plus_one;
};

// Splits at whitespace, as Python's str.split does.
ScannedText scan_text(std::string_view text);

// Splits at Unicode's word boundaries (UAX #29), and keeps only the words.
ScannedText scan_words(std::string_view text, Classes classes);

// Puts a space in the place of each character of a link or an e-mail address.
std::string without_links(std::string_view text, Classes classes);

// Adds the piece's words to `words`, and notes their numbers there. Pieces take turns at this.
void merge_words(ScannedText& piece, WordTable& words);

// Then writes the piece's ids in that numbering.
void renumber(const ScannedText& piece, std::int32_t* ids);

}  // namespace bnglove
