// Splits UTF-8 text at whitespace, as Python's str.split does, and numbers its words.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "text/word_table.h"

namespace bnglove {

constexpr std::int32_t kEndOfDocument = -1;

// A piece of text with a numbering of its own, so that pieces can be scanned side by side.
struct ScannedText {
  WordTable words;
  std::vector<std::int32_t> ids;  // kEndOfDocument for each '\n'
  std::vector<std::int32_t> merged_by_id_plus_one;
};

ScannedText scan_text(std::string_view text);

// Adds the piece's words to `words`, and notes their numbers there. Pieces take turns at this.
void merge_words(ScannedText& piece, WordTable& words);

// Then writes the piece's ids in that numbering.
void renumber(const ScannedText& piece, std::int32_t* ids);

}  // namespace bnglove
