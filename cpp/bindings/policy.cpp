// causalgp._policy: converts arrays and nodes for causalgp/policy.hpp, and releases the GIL around it.
// clang-format off: Python's header must come before any of the system's.
#include <pybind11/eigen.h>
#include <pybind11/stl.h>
#include "causalgp/policy.hpp"
// clang-format on

#include <tuple>

#include "host.hpp"

namespace py = pybind11;
namespace policy = causalgp::policy;
using causalgp::Index;
using causalgp::Table;

namespace {

// (action, rows, column, threshold, levels, gaps, yes, no)
using Nodes = std::vector<std::tuple<Index, Index, Index, double, std::vector<Index>, bool, Index, Index>>;

Nodes search(const Table& rewards, const Table& x, int depth, Index min_rows, std::vector<bool> categorical,
             int threads) {
  const policy::Options options{depth, min_rows, std::move(categorical)};
  Nodes nodes;
  for (const auto& [action, rows, question, yes, no] :
       causalgp::interruptibly(threads, [&] { return policy::search(rewards, x, options); })) {
    nodes.emplace_back(action, rows, question.column, question.threshold, question.levels, question.gaps, yes,
                       no);
  }
  return nodes;
}

py::array_t<Index> leaves(const Nodes& nodes, const Table& x) {
  policy::Tree tree;
  for (const auto& [action, rows, column, threshold, levels, gaps, yes, no] : nodes) {
    tree.push_back({action, rows, {column, threshold, levels, gaps}, yes, no});
  }
  const std::vector<Index> found = causalgp::interruptibly(1, [&] { return policy::leaves(tree, x); });
  return py::array_t<Index>(x.rows(), found.data());
}

}  // namespace

PYBIND11_MODULE(_policy, module) {
  causalgp::translate_input_errors();
  module.attr("MAX_DEPTH") = policy::kMaxDepth;
  module.def("search", &search);
  module.def("leaves", &leaves);
}
