#include "text/scanner.h"

#include <algorithm>
#include <array>

namespace bnglove {
namespace {

struct Character {
  std::uint32_t code;
  std::size_t length;  // in bytes
};

// The end of the text, and anything that is cut short or out of range, reads as NUL.
Character decoded(std::string_view text, std::size_t at) {
  if (at >= text.size()) return {0, 1};
  const auto first = static_cast<unsigned char>(text[at]);
  if (first < 0x80) return {first, 1};
  const std::size_t length = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  if (length > text.size() - at) return {0, 1};
  std::uint32_t code = first & 0x7F >> length;
  for (std::size_t n = 1; n < length; ++n) code = code << 6 | (text[at + n] & 0x3F);
  return {code < kCodePoints ? code : 0, length};
}

// Collects a piece's words, and numbers them a batch at a time.
class Collector {
 public:
  explicit Collector(std::string_view text)
      : text_(text),
        piece_{WordTable(std::min(text.size() / kBytesANewWord, kMostExpected)), {}, {}} {
    piece_.ids.reserve(text.size() / 4);
  }

  void add(std::size_t start, std::size_t end) {
    words_[n_words_++] = {text_.data() + start, end - start};
    if (n_words_ == words_.size()) flush();
  }

  void end_document() { add(0, 0); }

  ScannedText finish() {
    flush();
    return std::move(piece_);
  }

 private:
  // In two megabytes of English. A table of the right size need not grow.
  static constexpr std::size_t kBytesANewWord = 64, kMostExpected = 40'000;

  void flush() {
    piece_.words.number(words_.data(), n_words_, text_, piece_.ids);
    n_words_ = 0;
  }

  std::string_view text_;
  ScannedText piece_;
  std::array<std::string_view, WordTable::kBatch> words_;
  std::size_t n_words_ = 0;
};

// Bytes that are whitespace, or that begin a character which may be.
constexpr std::array<bool, 256> kMayBeSpace = [] {
  std::array<bool, 256> table{};
  for (int byte : {9, 10, 11, 12, 13, 28, 29, 30, 31, 32, 0xC2, 0xE1, 0xE2, 0xE3}) {
    table[byte] = true;
  }
  return table;
}();

constexpr std::array<bool, 256> kIsNoAsciiLetter = [] {
  std::array<bool, 256> table{};
  for (int byte = 0; byte < 256; ++byte) table[byte] = (byte | 0x20) < 'a' || (byte | 0x20) > 'z';
  return table;
}();

// Visits the place of each byte that `is_stop` marks, and then the end of the text. Listing a
// block's stops takes no branch, where a loop over each word would mispredict its end.
template <class Visit>
void for_each_stop(std::string_view text, const std::array<bool, 256>& is_stop, Visit visit) {
  constexpr std::size_t kBlock = 4096;
  for (std::size_t block = 0; block <= text.size(); block += kBlock) {
    const std::size_t length = std::min(kBlock, text.size() - block);
    std::uint16_t stops[kBlock];
    std::size_t n_stops = 0;
    for (std::size_t n = 0; n < length; ++n) {
      stops[n_stops] = static_cast<std::uint16_t>(n);
      n_stops += is_stop[static_cast<unsigned char>(text[block + n])];
    }
    if (length < kBlock) stops[n_stops++] = static_cast<std::uint16_t>(length);
    for (std::size_t n = 0; n < n_stops; ++n) visit(block + stops[n]);
  }
}

bool is_wide_space(std::uint32_t code) {
  return code == 0x85 || code == 0xA0 || code == 0x1680 || (code >= 0x2000 && code <= 0x200A) ||
         code == 0x2028 || code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

bool is_small(char byte) { return byte >= 'a' && byte <= 'z'; }
bool is_letter(unsigned kind) { return kind == kLetter || kind == kHebrewLetter; }
bool is_in_words(unsigned kind) { return kind >= kLetter && kind <= kExtendNumLet; }

// Rules WB5, WB8 to WB10 and WB13 to WB13b.
bool joins(unsigned before, unsigned after) {
  if (!is_in_words(after)) return false;
  return before == after || before == kExtendNumLet || after == kExtendNumLet ||
         (before <= kNumeric && after <= kNumeric);
}

// Rules WB6, WB7, WB7b, WB7c, WB11 and WB12.
bool bridges(unsigned before, unsigned middle, unsigned after) {
  const bool is_for_both = middle == kMidNumLet || middle == kSingleQuote;
  if (before == kNumeric && after == kNumeric) return is_for_both || middle == kMidNum;
  if (middle == kDoubleQuote) return before == kHebrewLetter && after == kHebrewLetter;
  return is_letter(before) && is_letter(after) && (is_for_both || middle == kMidLetter);
}

// Rule WB4.
std::size_t after_marks(std::string_view text, std::size_t at, Classes classes) {
  for (Character next; classes[(next = decoded(text, at)).code] == kExtend;) at += next.length;
  return std::min(at, text.size());
}

// Returns the end of the word whose character before `at` has the class `last`.
std::size_t word_end(std::string_view text, std::size_t at, unsigned last, Classes classes) {
  while (at < text.size()) {
    const Character next = decoded(text, at);
    const unsigned kind = classes[next.code];
    if (kind == kOther) break;
    if (kind == kExtend || joins(last, kind)) {
      if (kind != kExtend) last = kind;
      at += next.length;
      continue;
    }
    const std::size_t beyond = after_marks(text, at + next.length, classes);
    if (!bridges(last, kind, classes[decoded(text, beyond).code])) {
      return last == kHebrewLetter && kind == kSingleQuote ? beyond : at;  // rule WB7a
    }
    at = beyond;
  }
  return at;
}

bool is_alphabetic(char byte) { return is_small(byte | 0x20); }
bool is_alphanumeric(char byte) { return is_alphabetic(byte) || (byte >= '0' && byte <= '9'); }
bool is_in_host(char byte) { return is_alphanumeric(byte) || byte == '-' || byte == '.'; }
bool is_in_mailbox(char byte) { return is_in_host(byte) || byte == '_' || byte == '+'; }

// Returns where the run of such bytes starts that ends at `end`, but not before `first`.
std::size_t run_start(std::string_view text, std::size_t first, std::size_t end, bool holds(char)) {
  while (end > first && holds(text[end - 1])) --end;
  return end;
}

// A link runs to a space, a quotation mark, an angle bracket, or a script that has no spaces.
std::size_t link_end(std::string_view text, std::size_t at, Classes classes) {
  for (;;) {
    const auto [code, length] = decoded(text, at);
    const bool is_plain = code > ' ' && code != '"' && code != '<' && code != '>';
    if (code < 0x80 ? !is_plain : !is_letter(classes[code]) && classes[code] != kExtend) return at;
    at += length;
  }
}

// Whether a host such as bit.ly or example.com makes a link when a slash follows it.
bool has_top_level_domain(std::string_view host) {
  const std::string_view last = host.substr(host.rfind('.') + 1);
  return (last.size() == 2 || last.size() == 3) && last != "js" &&  // as in Node.js/React
         std::all_of(last.begin(), last.end(), is_small);
}

}  // namespace

ScannedText scan_text(std::string_view text) {
  Collector words(text);
  std::size_t start = 0;
  for_each_stop(text, kMayBeSpace, [&](std::size_t at) {
    const Character gap = decoded(text, at);
    if (gap.length > 1 && !is_wide_space(gap.code)) return;
    if (at > start) words.add(start, at);
    if (gap.code == '\n') words.end_document();
    start = at + gap.length;
  });
  return words.finish();
}

ScannedText scan_words(std::string_view text, Classes classes) {
  Collector words(text);
  std::size_t start = 0;               // the bytes from here to the next stop are ASCII letters
  std::size_t after_sign = text.npos;  // where a word would be a mention or a hashtag
  std::size_t after_word = text.npos;  // where a sign begins neither, as in C#m
  const auto add = [&](std::size_t end) {
    words.add(start - (start == after_sign), end);
    if (start != after_sign) after_word = end;
    start = end;
  };
  for_each_stop(text, kIsNoAsciiLetter, [&](std::size_t at) {
    if (at < start) return;
    const Character next = decoded(text, at);
    const unsigned kind = classes[next.code];
    if (at > start) add(kind == kOther ? at : word_end(text, at, kLetter, classes));
    if (at < start || at == text.size()) return;
    if (is_in_words(kind)) return add(word_end(text, at + next.length, kind, classes));
    if (next.code == '\n') words.end_document();
    start = at + next.length;
    if (kind == kSign && at != after_word) after_sign = start;
  });
  return words.finish();
}

std::string without_links(std::string_view text, Classes classes) {
  std::string kept;
  kept.reserve(text.size());
  std::size_t done = 0;  // `kept` stands for the text before this
  const auto blank = [&](std::size_t start, std::size_t end) {
    kept.append(text, done, start - done);
    for (done = start; done < end; ++done) kept.append((text[done] & 0xC0) != 0x80, ' ');
  };

  for (std::size_t at = 0, colon = text.find("://"), dot = text.find('.');;) {
    if (colon < at) colon = text.find("://", at);
    if (dot < at) dot = text.find('.', at);
    if (colon == dot) break;  // neither is left
    if (colon < dot) {
      at = link_end(text, colon, classes);
      blank(run_start(text, done, colon, is_alphabetic), at);
      continue;
    }

    std::size_t start = run_start(text, at, dot, is_in_host), end = dot;
    while (end < text.size() && is_in_host(text[end])) ++end;
    at = end;
    while (start < end && !is_alphanumeric(text[start])) ++start;
    while (start < end && !is_alphanumeric(text[end - 1])) --end;
    const std::string_view host = text.substr(start, end - start);
    if (host.find('.') == host.npos) continue;

    if (start > done + 1 && text[start - 1] == '@' && is_in_mailbox(text[start - 2])) {
      blank(run_start(text, done, start - 1, is_in_mailbox), end);
    } else if (host.substr(0, 4) == "www." || host.substr(0, 4) == "WWW." ||
               (text.substr(end, 1) == "/" && has_top_level_domain(host))) {
      at = link_end(text, end, classes);
      blank(start, at);
    }
  }
  kept.append(text, done);
  return kept;
}

void merge_words(ScannedText& piece, WordTable& words) {
  static_assert(kEndOfDocument == -1);
  piece.merged_by_id_plus_one.assign(1, kEndOfDocument);
  std::array<std::string_view, WordTable::kBatch> batch;
  for (std::size_t first = 0; first < piece.words.size(); first += batch.size()) {
    const std::size_t n_words = std::min(batch.size(), piece.words.size() - first);
    for (std::size_t n = 0; n < n_words; ++n) batch[n] = piece.words.word(first + n);
    words.number(batch.data(), n_words, piece.words.letters(), piece.merged_by_id_plus_one);
  }
}

void renumber(const ScannedText& piece, std::int32_t* ids) {
  for (const std::int32_t id : piece.ids) *ids++ = piece.merged_by_id_plus_one.at(id + 1);
}

}  // namespace bnglove
