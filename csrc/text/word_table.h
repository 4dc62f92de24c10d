// Numbers words in the order of their first appearance.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace bnglove {

class WordTable {
 public:
  std::size_t size() const { return starts_.size() - 1; }

  std::string_view word(std::size_t id) const {
    return {letters_.data() + starts_[id], starts_[id + 1] - starts_[id]};
  }

  void prefetch(std::string_view text) const { __builtin_prefetch(&slots_[home_of(key_of(text))]); }

  std::int32_t id_of(std::string_view text) {
    const std::uint64_t key = key_of(text);
    const auto length = static_cast<std::uint32_t>(text.size());

    std::size_t place = home_of(key);
    for (; slots_[place].id != kEmpty; place = next_after(place)) {
      const Slot& slot = slots_[place];
      if (slot.key != key || slot.length != length) continue;
      if (text.size() <= 8 || word(slot.id) == text) return slot.id;
    }

    if (size() == std::numeric_limits<std::int32_t>::max() - 1) {
      throw std::length_error("the text holds more than 2^31 - 2 distinct words");
    }
    const auto id = static_cast<std::int32_t>(size());
    letters_.append(text);
    starts_.push_back(letters_.size());
    slots_[place] = {key, length, id};
    if (3 * size() > slots_.size()) grow();
    return id;
  }

 private:
  static constexpr std::int32_t kEmpty = -1;
  static constexpr std::uint64_t kOddGoldenRatio = 0x9E3779B97F4A7C15;

  struct Slot {
    std::uint64_t key = 0;
    std::uint32_t length = 0;
    std::int32_t id = kEmpty;
  };

  template <class Unsigned>
  static std::uint64_t read(const char* bytes) {
    Unsigned value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
  }

  // Up to 8 bytes, key and length tell words apart, so most look-ups never read the letters.
  // Beyond, the key is a hash. The reads overlap so as to stay inside the word.
  static std::uint64_t key_of(std::string_view text) {
    const char* bytes = text.data();
    const std::size_t n = text.size();
    if (n < 4) {
      return read<std::uint8_t>(bytes) | read<std::uint8_t>(bytes + n / 2) << 8 |
             read<std::uint8_t>(bytes + n - 1) << 16;
    }
    if (n <= 8) return read<std::uint32_t>(bytes) | read<std::uint32_t>(bytes + n - 4) << 32;

    std::uint64_t key = read<std::uint64_t>(bytes + n - 8);
    for (std::size_t start = 0; start + 8 < n; start += 8) {
      key = mix(key) ^ read<std::uint64_t>(bytes + start);
    }
    return key;
  }

  static std::uint64_t mix(std::uint64_t key) {
    key *= kOddGoldenRatio;
    return key ^ key >> 32;
  }

  std::size_t home_of(std::uint64_t key) const { return mix(mix(key)) & (slots_.size() - 1); }
  std::size_t next_after(std::size_t place) const { return (place + 1) & (slots_.size() - 1); }

  void grow() {
    std::vector<Slot> old(2 * slots_.size());
    old.swap(slots_);
    for (const Slot& slot : old) {
      if (slot.id == kEmpty) continue;
      std::size_t place = home_of(slot.key);
      while (slots_[place].id != kEmpty) place = next_after(place);
      slots_[place] = slot;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(1024);  // a power of two
  std::string letters_;
  std::vector<std::size_t> starts_{0};
};

}  // namespace bnglove
