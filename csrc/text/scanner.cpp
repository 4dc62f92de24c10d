#include "text/scanner.h"

#include <array>

namespace bnglove {
namespace {

// Bytes that are whitespace, or that begin a character which may be.
constexpr std::array<bool, 256> kMayBeSpace = [] {
  std::array<bool, 256> table{};
  for (int byte : {9, 10, 11, 12, 13, 28, 29, 30, 31, 32, 0xC2, 0xE1, 0xE2, 0xE3}) {
    table[byte] = true;
  }
  return table;
}();

bool is_wide_space(std::uint32_t code) {
  return code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x2028 || code == 0x2029 ||
         code == 0x202F || code == 0x205F || code == 0x3000;
}

// The length in bytes of the whitespace character at `at`, or 0 if there is none.
std::size_t space_length(const unsigned char* at, const unsigned char* end) {
  if (!kMayBeSpace[*at]) return 0;
  if (*at < 0x80) return 1;
  if (*at == 0xC2) return end - at >= 2 && (at[1] == 0x85 || at[1] == 0xA0) ? 2 : 0;
  if (end - at < 3) return 0;
  return is_wide_space((at[0] & 0x0F) << 12 | (at[1] & 0x3F) << 6 | (at[2] & 0x3F)) ? 3 : 0;
}

}  // namespace

ScannedText scan_text(std::string_view text) {
  ScannedText piece;
  piece.ids.reserve(text.size() / 4);
  const auto* at = reinterpret_cast<const unsigned char*>(text.data());
  const auto* const end = at + text.size();

  while (at < end) {
    const unsigned char* const start = at;
    std::size_t gap = 0;
    while (at < end && (gap = space_length(at, end)) == 0) ++at;

    if (at > start) {
      const std::string_view word(reinterpret_cast<const char*>(start), at - start);
      piece.ids.push_back(piece.words.id_of(word));
    }
    if (gap && *at == '\n') piece.ids.push_back(kEndOfDocument);
    at += gap;
  }
  return piece;
}

void merge_words(ScannedText& piece, WordTable& words) {
  static_assert(kEndOfDocument == -1);
  constexpr std::size_t kAhead = 12;  // the table of all the words is larger than the caches
  const std::size_t n_words = piece.words.size();
  piece.merged_by_id_plus_one.assign(n_words + 1, kEndOfDocument);
  for (std::size_t id = 0; id < n_words; ++id) {
    if (id + kAhead < n_words) words.prefetch(piece.words.word(id + kAhead));
    piece.merged_by_id_plus_one[id + 1] = words.id_of(piece.words.word(id));
  }
}

void renumber(const ScannedText& piece, std::int32_t* ids) {
  for (const std::int32_t id : piece.ids) *ids++ = piece.merged_by_id_plus_one.at(id + 1);
}

}  // namespace bnglove
