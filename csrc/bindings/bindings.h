// What the files of bindings share: arrays, checks of their shapes, and the poll for Ctrl-C.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace py = pybind11;

namespace bnglove {

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
template <class T>
using Exact = py::array_t<T, py::array::c_style>;  // never a converted copy
using Shape = std::vector<std::size_t>;

inline void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

inline std::string describe(const Shape& shape) {
  std::string text;
  for (const std::size_t length : shape)
    text += (text.empty() ? "" : ", ") + std::to_string(length);
  return "(" + text + ")";
}

inline void check_shape(const char* name, const py::array& array, const Shape& expected) {
  const Shape actual(array.shape(), array.shape() + array.ndim());
  if (actual != expected) {
    throw std::invalid_argument(std::string(name) + " has shape " + describe(actual) +
                                ", and needs shape " + describe(expected));
  }
}

inline void raise_pending_signal() {
  py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void bind_row_sums(py::module_& module);
void bind_sampled(py::module_& module);
void bind_vi(py::module_& module);
void bind_methods(py::module_& module);
void bind_text(py::module_& module);
void bind_ids(py::module_& module);

}  // namespace bnglove
