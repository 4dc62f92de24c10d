// Numbers words in the order of their first appearance.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bnglove {

constexpr std::int32_t kEndOfDocument = -1;

class WordTable {
 public:
  static constexpr std::size_t kBatch = 256;  // words whose slots are fetched from memory at once

  explicit WordTable(std::size_t expected = 0) {
    while ((std::size_t{1} << bits_) < kSlotsAWord * expected) ++bits_;
    slots_.resize(std::size_t{1} << bits_);
  }

  std::size_t size() const { return starts_.size() - 1; }
  std::string_view letters() const { return letters_; }

  std::string_view word(std::size_t id) const {
    return {letters_.data() + starts_[id], starts_[id + 1] - starts_[id]};
  }

  // Appends the ids of up to kBatch words, which lie in `text`. An empty one is kEndOfDocument.
  void number(const std::string_view* words, std::size_t n_words, std::string_view text,
              std::vector<std::int32_t>& ids) {
    Slot keys[kBatch];
    for (std::size_t n = 0; n < n_words; ++n) {
      keys[n] = key_of(words[n], text.data() + text.size());
      __builtin_prefetch(&slots_[home_of(keys[n])]);
    }
    ids.resize(ids.size() + n_words);
    std::int32_t* const out = ids.data() + ids.size() - n_words;
    for (std::size_t n = 0; n < n_words; ++n) {
      out[n] = words[n].empty() ? kEndOfDocument : id_of(words[n], keys[n]);
    }
  }

 private:
  static constexpr std::int32_t kEmpty = -1;
  static constexpr std::size_t kSlotsAWord = 3;  // at least, so that few look-ups probe twice
  static constexpr std::size_t kInline = 11;     // bytes of a word that its slot can hold
  static constexpr std::uint64_t kOddGoldenRatio = 0x9E3779B97F4A7C15;

  // A short word is its own key, with its length in the last byte, so its look-up never reads
  // letters_. A longer word's head is a hash, and its tail is 0.
  struct Slot {
    std::uint64_t head = 0;
    std::uint32_t tail = 0;
    std::int32_t id = kEmpty;
  };

  template <class Unsigned>
  static Unsigned read(const void* bytes) {
    Unsigned value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  static Slot key_of(std::string_view word, const char* readable_end) {
    const char* bytes = word.data();
    const std::size_t n = word.size();
    if (n > kInline) {
      std::uint64_t hash = read<std::uint64_t>(bytes + n - 8) + n;
      for (std::size_t start = 0; start + 8 < n; start += 8) {
        hash *= kOddGoldenRatio;
        hash ^= hash >> 32 ^ read<std::uint64_t>(bytes + start);
      }
      return {hash, 0};
    }

    // Masks take the place of branches on the length, which no CPU could predict.
    static constexpr char kOnes[24] = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    const char* const mask = kOnes + kInline - n;
    char padded[kInline + 1] = {};
    if (readable_end - bytes <= std::ptrdiff_t{kInline}) bytes = std::copy_n(bytes, n, padded) - n;
    const auto last_byte_one = read<std::uint32_t>("\0\0\0\1");
    return {read<std::uint64_t>(bytes) & read<std::uint64_t>(mask),
            (read<std::uint32_t>(bytes + 8) & read<std::uint32_t>(mask + 8)) |
                static_cast<std::uint32_t>(n) * last_byte_one};
  }

  std::int32_t id_of(std::string_view text, Slot key) {
    std::size_t place = home_of(key);
    for (; slots_[place].id != kEmpty; place = next_after(place)) {
      const Slot& slot = slots_[place];
      if (slot.head != key.head || slot.tail != key.tail) continue;
      if (key.tail != 0 || word(slot.id) == text) return slot.id;
    }

    if (size() == std::numeric_limits<std::int32_t>::max() - 1) {
      throw std::length_error("the text holds more than 2^31 - 2 distinct words");
    }
    key.id = static_cast<std::int32_t>(size());
    letters_.append(text);
    starts_.push_back(letters_.size());
    slots_[place] = key;
    if (kSlotsAWord * size() > slots_.size()) grow();
    return key.id;
  }

  std::size_t home_of(const Slot& key) const {
    const std::uint64_t mixed = key.head * kOddGoldenRatio;
    return (mixed ^ mixed >> 32 ^ key.tail) * kOddGoldenRatio >> (64 - bits_);
  }

  std::size_t next_after(std::size_t place) const { return (place + 1) & (slots_.size() - 1); }

  void grow() {
    std::vector<Slot> old(std::size_t{1} << ++bits_);
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.id == kEmpty) continue;
      std::size_t place = home_of(slot);
      while (slots_[place].id != kEmpty) place = next_after(place);
      slots_[place] = slot;
    }
  }

  int bits_ = 4;
  std::vector<Slot> slots_;
  std::string letters_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace bnglove
