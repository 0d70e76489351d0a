// causalgp._matching: converts arrays for causalgp/matching.hpp and releases the GIL around it.
// clang-format off: Python's header must come before any of the system's.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include "causalgp/matching.hpp"
// clang-format on

#include <chrono>
#include <tuple>

namespace py = pybind11;
namespace matching = causalgp::matching;

namespace {

template <typename T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Side = std::tuple<Array<double>, Array<double>, Array<std::int64_t>>;

matching::Rows view(const Side& side) {
  const auto& [coordinates, score, stratum] = side;
  if (coordinates.ndim() != 2 || score.size() != coordinates.shape(0) || stratum.size() != score.size()) {
    throw py::value_error("a side is (coordinates (n, d), score (n,), stratum (n,))");
  }
  return {coordinates.shape(0), coordinates.shape(1), coordinates.data(), score.data(), stratum.data()};
}

// Taking the GIL can wait on other threads, so signals are checked ten times a second at most.
matching::Options interruptible(std::int64_t ratio, double caliper) {
  using Clock = std::chrono::steady_clock;
  return {ratio, caliper, [last = Clock::now()]() mutable {
            if (Clock::now() - last < std::chrono::milliseconds(100)) return;
            const py::gil_scoped_acquire acquire;
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            last = Clock::now();
          }};
}

template <typename T>
Array<T> to_array(const std::vector<T>& values) {
  return Array<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

template <typename Match>
py::tuple run(const Side& focal, const Side& candidates, const Match& match) {
  const matching::Rows focal_rows = view(focal);
  const matching::Rows candidate_rows = view(candidates);
  matching::Links links;
  {
    const py::gil_scoped_release release;
    links = match(focal_rows, candidate_rows);
  }
  return py::make_tuple(to_array(links.focal), to_array(links.candidate), to_array(links.distance));
}

}  // namespace

PYBIND11_MODULE(_matching, module) {
  module.def(
      "match_greedily",
      [](const Side& focal, const Side& candidates, std::int64_t ratio, double caliper) {
        return run(focal, candidates, [&](const matching::Rows& from, const matching::Rows& to) {
          return matching::match_greedily(from, to, interruptible(ratio, caliper));
        });
      },
      py::arg("focal"), py::arg("candidates"), py::arg("ratio"), py::arg("caliper"));
  module.def(
      "match_nearest",
      [](const Side& focal, const Side& candidates, const Array<std::int64_t>& multiplicity,
         std::int64_t ratio, double caliper) {
        return run(focal, candidates, [&](const matching::Rows& from, const matching::Rows& to) {
          if (multiplicity.size() != to.count) throw py::value_error("each candidate needs a multiplicity");
          return matching::match_nearest(from, to, multiplicity.data(), interruptible(ratio, caliper));
        });
      },
      py::arg("focal"), py::arg("candidates"), py::arg("multiplicity"), py::arg("ratio"), py::arg("caliper"));
  module.def(
      "ks_distances",
      [](const Array<double>& values, const Array<double>& masses) {
        if (masses.size() != 2 * values.size()) throw py::value_error("each value needs two masses");
        const py::gil_scoped_release release;
        return matching::ks_distances(values.data(), masses.data(), values.size());
      },
      py::arg("values"), py::arg("masses"));
}
