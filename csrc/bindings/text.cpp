#include "bindings/bindings.h"
#include "text/scanner.h"

namespace bnglove {
namespace {

Classes checked(const Exact<std::uint8_t>& classes) {
  check_shape("classes", classes, {kCodePoints});
  return classes.data();
}

ScannedText scan_prose(std::string_view text, const Exact<std::uint8_t>& classes) {
  const Classes table = checked(classes);
  const py::gil_scoped_release released;
  return scan_words(without_links(text, table), table);
}

std::string blank_links(std::string_view text, const Exact<std::uint8_t>& classes) {
  return without_links(text, checked(classes));
}

// The words of one document, in its order.
py::list tokens_of(const ScannedText& piece) {
  std::vector<py::str> words;
  for (std::size_t id = 0; id < piece.words.size(); ++id) words.emplace_back(piece.words.word(id));
  py::list tokens;
  for (const std::int32_t id : piece.ids) {
    if (id != kEndOfDocument) tokens.append(words[id]);
  }
  return tokens;
}

// Each id n becomes numbers[bounds[n + 1]:bounds[n + 2]].
Array<std::int32_t> expanded(const Array<std::int32_t>& ids, const Array<std::int64_t>& bounds,
                             const Array<std::int32_t>& numbers) {
  const std::int64_t *first = bounds.data() + 1, n_words = bounds.size() - 2, end = numbers.size();
  const std::int32_t *const from = ids.data(), *const to = from + ids.size();
  std::size_t length = 0;
  for (const std::int32_t* id = from; id < to; ++id) {
    require(*id >= kEndOfDocument && *id < n_words, "an id is out of range");
    require(0 <= first[*id] && first[*id] <= first[*id + 1] && first[*id + 1] <= end,
            "the bounds are out of range");
    length += first[*id + 1] - first[*id];
  }
  Array<std::int32_t> result(Shape{length});
  std::int32_t* out = result.mutable_data();
  const std::int32_t* const values = numbers.data();
  const py::gil_scoped_release released;
  for (const std::int32_t* id = from; id < to; ++id) {
    for (std::int64_t n = first[*id]; n < first[*id + 1]; ++n) *out++ = values[n];
  }
  return result;
}

void absorb(WordTable& words, ScannedText& piece) { merge_words(piece, words); }

Array<std::int32_t> merged_ids(const ScannedText& piece) {
  Array<std::int32_t> ids(Shape{piece.ids.size()});
  std::int32_t* const out = ids.mutable_data();
  const py::gil_scoped_release released;
  renumber(piece, out);
  return ids;
}

template <class Unit>
std::size_t count_in(const void* units, std::size_t length) {
  std::size_t total = 0;
  for (std::size_t start = 0; start < length; start += 128) {
    const Unit* const block = static_cast<const Unit*>(units) + start;
    Unit in_block = 0;  // no wider than a lane
    for (std::size_t n = 0; n < std::min<std::size_t>(128, length - start); ++n) {
      in_block += block[n] == '\n';
    }
    total += in_block;
  }
  return total;
}

// In SIMD lanes, which str.count does not use.
std::size_t count_line_feeds(const py::str& text) {
  const void* units = PyUnicode_DATA(text.ptr());
  const std::size_t length = PyUnicode_GET_LENGTH(text.ptr()), width = PyUnicode_KIND(text.ptr());
  if (width == 1) return count_in<Py_UCS1>(units, length);
  return width == 2 ? count_in<Py_UCS2>(units, length) : count_in<Py_UCS4>(units, length);
}

py::list list_words(const WordTable& words, std::size_t first) {
  py::list list;
  for (std::size_t id = first; id < words.size(); ++id) list.append(py::str(words.word(id)));
  return list;
}

}  // namespace

void bind_text(py::module_& module) {
  py::class_<ScannedText>(module, "ScannedText")
      .def("merged_ids", merged_ids)
      .def("tokens", tokens_of);
  py::class_<WordTable>(module, "WordTable")
      .def(py::init<>())
      .def("absorb", absorb, py::call_guard<py::gil_scoped_release>())
      .def("words_from", list_words);
  module.def("scan_text", scan_text, py::call_guard<py::gil_scoped_release>());
  module.def("scan_prose", scan_prose);
  module.def("without_links", blank_links);
  module.def("expanded", expanded);
  module.def("count_line_feeds", count_line_feeds);
}

}  // namespace bnglove
