// Passes over a stream of ids, in which -1 ends each document. Every fit takes them, so they are
// not left to numba, which would need seconds to compile them on a user's first run.
#include <algorithm>
#include <cstdint>

#include "bindings/bindings.h"

namespace bnglove {
namespace {

using std::int32_t, std::int64_t, std::size_t, std::uint32_t, std::uint64_t;

constexpr uint64_t kGolden = 0x9E3779B97F4A7C15;  // odd, and 2^64 over the golden ratio
constexpr size_t kBins = 16;                      // of a sketch
constexpr uint32_t kEmpty = 0xFFFFFFFF;           // a bin that no shingle fell into
constexpr size_t kRing = 64;                      // tokens, and so the longest shingle

// The ids of an array, checked against the number of words.
struct Stream {
  const int32_t* ids;
  size_t length, n_ends = 0;

  Stream(const Array<int32_t>& array, size_t n_words) : ids(array.data()), length(array.size()) {
    const py::gil_scoped_release released;
    const uint32_t most = static_cast<uint32_t>(n_words);
    uint32_t is_outside = 0;
    size_t found = 0;
    for (const int32_t id : *this) {
      is_outside |= static_cast<uint32_t>(id) + 1 > most;
      found += static_cast<uint32_t>(id) >> 31;
    }
    require(!is_outside, "an id is out of range");
    n_ends = found;
  }
  const int32_t* begin() const { return ids; }
  const int32_t* end() const { return ids + length; }
};

template <class T>
Array<T> filled(const Shape& shape, T value) {
  Array<T> array(shape);
  std::fill_n(array.mutable_data(), array.size(), value);
  return array;
}

// The uses of each word.
Array<int64_t> histogram(const Array<int32_t>& ids, size_t n_words) {
  const Stream stream(ids, n_words);
  auto result = filled<int64_t>({n_words}, 0);
  int64_t* const counts = result.mutable_data();
  const py::gil_scoped_release released;
  for (const int32_t id : stream) {
    if (id >= 0) ++counts[id];
  }
  return result;
}

// The output function of SplitMix64.
uint64_t scrambled(uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

// Turns each id into renumbering[id + 1], where `gap` is a token that is not counted and gap + 1 a
// boundary. Unless `chances` is empty, a token then becomes a gap at random: the nth of the corpus
// gets the nth random number. Returns how many it left in `tokens`, and the uses of each.
py::tuple select_tokens(const Array<int32_t>& ids, const Array<uint32_t>& renumbering, uint32_t gap,
                        bool keeps_gaps, const Array<double>& chances, uint64_t seed,
                        uint64_t tokens_before, Exact<uint32_t> tokens) {
  require(renumbering.size() > 0, "renumbering lacks the end of a document");
  const Stream stream(ids, renumbering.size() - 1);
  const uint32_t* const numbers = renumbering.data();
  require(*std::max_element(numbers, numbers + renumbering.size()) <= gap + 1, "a word is unknown");
  const double* const chance_of = chances.size() ? chances.data() : nullptr;
  if (chance_of) check_shape("chances", chances, {gap + size_t{1}});

  check_shape("tokens", tokens, {stream.length});
  auto uses = filled<int64_t>({gap + size_t{2}}, 0);
  uint32_t* const out = tokens.mutable_data();
  int64_t* const counts = uses.mutable_data();
  size_t n_kept = 0;
  {
    const py::gil_scoped_release released;
    uint64_t state = scrambled(seed) + tokens_before * kGolden;
    for (const int32_t id : stream) {
      uint32_t token = numbers[id + 1];
      if (chance_of && token <= gap) {
        const double uniform = static_cast<int64_t>(scrambled(state += kGolden) >> 11) * 0x1p-53;
        token += (gap - token) * (uniform >= chance_of[token]);  // a branch would mispredict
      }
      ++counts[token];
      out[n_kept] = token;
      n_kept += keeps_gaps | (token != gap);
    }
  }
  return py::make_tuple(n_kept, uses);
}

// Writes each word's places to `positions` from its cursor on. The piece starts at `offset`.
template <class Position>
void place_tokens(const Array<uint32_t>& piece, size_t offset, Exact<int64_t> cursors,
                  Exact<Position> positions) {
  const size_t length = piece.size(), n_words = cursors.size(), end = positions.size();
  const uint32_t* const from = piece.data();
  int64_t* const next = cursors.mutable_data();
  Position* const places = positions.mutable_data();
  const py::gil_scoped_release released;
  for (size_t n = 0; n < length; ++n) {
    if (from[n] >= n_words) continue;
    const size_t at = next[from[n]]++;
    require(at < end, "a cursor is out of range");
    places[at] = static_cast<Position>(offset + n);
  }
}

uint64_t mixed(uint64_t bits) {
  bits *= kGolden;
  return bits ^ (bits >> 32);
}

// A row of hash and length for each document that ends among the ids. `carried` holds an unfinished
// document: its hash, a bit for each of its words, its length, and a hash of all the documents
// before it. The last stands for a document with too few different words, which so equals no other.
Array<int64_t> hash_documents(const Array<int32_t>& ids, const Array<uint32_t>& word_hashes,
                              Exact<uint64_t> carried, int fewest_words) {
  check_shape("carried", carried, {4});
  const Stream stream(ids, word_hashes.size());
  Array<int64_t> found(Shape{stream.n_ends, 2});
  const uint32_t* const hashes = word_hashes.data();
  int64_t* out = found.mutable_data();
  uint64_t* const state = carried.mutable_data();
  const py::gil_scoped_release released;
  uint64_t running = state[0], bits = state[1], length = state[2], history = state[3];
  for (const int32_t id : stream) {
    if (id >= 0) {
      running = mixed(running + hashes[id] + 1);
      bits |= uint64_t{1} << (hashes[id] & 63);
      ++length;
      continue;
    }
    history = mixed(history + running + 1);
    for (int n = 1; n < fewest_words; ++n) bits &= bits - 1;  // clears the lowest bit
    *out++ = static_cast<int64_t>(bits ? running : history);
    *out++ = static_cast<int64_t>(length);
    running = bits = length = 0;
  }
  state[0] = running, state[1] = bits, state[2] = length, state[3] = history;
  return found;
}

// For each document, and the unfinished one, the least hash of a shingle that falls into each bin.
// A word's code is 256 times its hash, plus its surprisal, or 0 if it is to be passed over. The
// shingle that ends at a token is the shortest run whose surprisals add up to `enough`.
Array<uint32_t> sketch_documents(const Array<int32_t>& ids, const Array<int64_t>& word_codes,
                                 int64_t enough) {
  require(enough > 0, "enough must be positive");
  const Stream stream(ids, word_codes.size());
  auto sketches = filled<uint32_t>({stream.n_ends + 1, kBins}, kEmpty);
  const int64_t* const codes = word_codes.data();
  uint32_t* sketch = sketches.mutable_data();
  const py::gil_scoped_release released;

  uint64_t powers[kRing] = {1}, hashes[kRing] = {}, running = 0;  // of the first n tokens
  for (size_t n = 1; n < kRing; ++n) powers[n] = powers[n - 1] * kGolden;
  int64_t sums[kRing] = {}, total = 0;
  size_t start = kRing, end = kRing;
  for (const int32_t id : stream) {
    if (id < 0) sketch += kBins, start = end;
    if (id < 0 || !codes[id]) continue;
    running = running * kGolden + codes[id], total += codes[id] & 255;
    start = std::max(start, ++end - kRing + 1);
    hashes[end % kRing] = running, sums[end % kRing] = total;

    // The start mostly moves by under four tokens, and those are tried without a branch.
    const auto suffices = [&](size_t first) { return total - sums[first % kRing] >= enough; };
    size_t step;
    do {
      step = 0;
      for (size_t n = 1; n <= 4; ++n) step += (start + n < end) & suffices(start + n);
      start += step;
    } while (step == 4);
    if (!suffices(start)) continue;

    uint64_t shingle = running - hashes[start % kRing] * powers[end - start];
    shingle = (shingle ^ (shingle >> 29)) * kGolden;
    sketch[shingle >> 60] = std::min(sketch[shingle >> 60], static_cast<uint32_t>(shingle >> 28));
  }
  return sketches;
}

// Each document's original, given candidate pairs in the order of their later one. A copy must
// resemble the original itself, so that overlapping chunks cannot form a chain. With `takes_short`,
// it needs no `fewest_bins` if all of them agree.
Array<int64_t> choose_originals(const Array<uint32_t>& sketches, const Array<int32_t>& earlier,
                                const Array<int32_t>& later, double least_share, int fewest_bins,
                                bool takes_short) {
  const size_t n_documents = sketches.size() / kBins;
  check_shape("sketches", sketches, {n_documents, kBins});
  const Stream firsts(earlier, n_documents), seconds(later, n_documents);
  require(firsts.length == seconds.length && !firsts.n_ends && !seconds.n_ends, "bad pairs");
  Array<int64_t> result(Shape{n_documents});
  int64_t* const originals = result.mutable_data();
  const uint32_t* const bins = sketches.data();
  const py::gil_scoped_release released;
  for (size_t n = 0; n < n_documents; ++n) originals[n] = n;
  for (size_t pair = 0; pair < firsts.length; ++pair) {
    const int64_t document = seconds.ids[pair], original = originals[firsts.ids[pair]];
    if (originals[document] != document) continue;
    const uint32_t *const ours = bins + kBins * document, *const theirs = bins + kBins * original;
    int n_shared = 0, n_filled = 0;
    for (size_t bin = 0; bin < kBins; ++bin) {
      n_filled += (ours[bin] & theirs[bin]) != kEmpty;
      n_shared += (ours[bin] == theirs[bin]) & (ours[bin] != kEmpty);
    }
    const int needed = takes_short ? std::min(fewest_bins, n_filled) : fewest_bins;
    if (n_shared >= needed && n_shared >= least_share * n_filled) originals[document] = original;
  }
  return result;
}

// Steps whose running sums count the rare words that recur across the start of each document,
// within `reach` tokens. Also how many of the words that are new to their document stand among the
// `reach` tokens that end `lag` tokens before them.
py::tuple cohesion(const Array<int32_t>& ids, const Array<bool>& is_rare, int32_t reach,
                   int32_t lag) {
  const Stream stream(ids, is_rare.size());
  require(stream.length < (1u << 30) && lag >= 0 && reach >= 0, "the piece is too long");
  auto result = filled<int64_t>({stream.n_ends + 2}, 0);
  int64_t *const steps = result.mutable_data(), n_far = 0;
  const bool* const rare = is_rare.data();
  const size_t n_words = is_rare.size();
  {
    const py::gil_scoped_release released;
    std::vector<int32_t> places(stream.length + 1);  // of the rare words and the documents' ends
    size_t n_places = 0;
    for (size_t place = 0; place < stream.length; ++place) {
      places[n_places] = static_cast<int32_t>(place);
      n_places += stream.ids[place] < 0 || rare[stream.ids[place]];
    }

    struct Last {
      int32_t place, document, far_place;
    };
    std::vector<Last> lasts(n_words + 1, {-reach - 1, -1, -reach - 1});  // by id + 1
    int32_t document = 0;
    for (size_t n = 0, behind = 0; n < n_places; ++n) {
      const int32_t place = places[n], id = stream.ids[place];
      for (; behind <= n && places[behind] <= place - lag; ++behind) {
        lasts[stream.ids[places[behind]] + 1].far_place = places[behind] + lag;
      }
      if (id < 0) {
        ++document;
        continue;
      }
      Last& last = lasts[id + 1];
      const bool is_new = last.document != document;
      n_far += is_new & (place - last.far_place <= reach);
      if (is_new & (place - last.place <= reach)) ++steps[last.document + 1], --steps[document + 1];
      last.place = place, last.document = document;
    }
  }
  return py::make_tuple(result, n_far);
}

}  // namespace

void bind_ids(py::module_& module) {
  const auto any = py::arg(), written = py::arg().noconvert();
  module.attr("SKETCH_BINS") = kBins;
  module.attr("EMPTY_BIN") = kEmpty;
  module.def("histogram", histogram);
  module.def("select_tokens", select_tokens, any, any, any, any, any, any, any, written);
  module.def("place_tokens", place_tokens<uint32_t>, any, any, written, written);
  module.def("place_tokens", place_tokens<int64_t>, any, any, written, written);
  module.def("hash_documents", hash_documents, any, any, written, any);
  module.def("sketch_documents", sketch_documents);
  module.def("choose_originals", choose_originals);
  module.def("cohesion", cohesion);
}

}  // namespace bnglove
