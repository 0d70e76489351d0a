// What the modules need of Python as a host: the GIL, Ctrl-C and the package's exception.
#pragma once

#include <pybind11/pybind11.h>

#include "causalgp/runtime.hpp"
#include "causalgp/types.hpp"

namespace causalgp {

// Runs `work` without the GIL. Ctrl-C stops it, and `progress`, unless None, hears the count of evaluations.
template <typename Work>
auto interruptibly(int threads, const Work& work, const pybind11::object& progress = pybind11::none()) {
  const pybind11::gil_scoped_release release;
  const Execution execution(threads, [&progress](int evaluations) {
    const pybind11::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0) throw pybind11::error_already_set();
    if (!progress.is_none()) progress(evaluations);
  });
  return work();
}

// Makes the calling module raise causalgp.InputError for the core's.
inline void translate_input_errors() {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
  pybind11::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(thrown);
    } catch (const InputError& error) {
      pybind11::set_error(pybind11::module_::import("causalgp.errors").attr("InputError"), error.what());
    }
  });
}

}  // namespace causalgp
