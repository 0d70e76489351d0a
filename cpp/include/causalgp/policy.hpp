// The shallow decision tree whose actions earn the greatest total reward, found by an exact search.
#pragma once

#include <vector>

#include "causalgp/types.hpp"

namespace causalgp::policy {

constexpr int kMaxDepth = 3;

// A column of numbers is cut between every two neighbouring values if that takes no more thresholds than
// this, and otherwise at round numbers near this many quantiles.
constexpr int kMaxThresholds = 64;

// A category with at most this many levels, counting its gaps as one, is split into any two sets. A larger
// one is split into one level and the rest, or by the levels' mean advantage of one action over another.
constexpr int kMaxFreeLevels = 7;

struct Options {
  int depth = 2;                  // 0 gives the best single action.
  Index min_rows = 20;            // In each leaf of a tree that has a split.
  std::vector<bool> categorical;  // By column; empty if all hold numbers. Levels are coded 0, 1, ...
};

struct Question {
  Index column = -1;
  double threshold = 0;       // For numbers: yes up to and including this. Infinite to ask only about gaps.
  std::vector<Index> levels;  // For a category: yes for these, which are sorted. Otherwise empty.
  bool gaps = false;          // The answer for NaN. If the node had none, that of most of its rows.

  bool holds(double value) const;
};

struct Node {
  Index action = 0;  // The best for all the node's rows together.
  Index rows = 0;
  Question question;
  Index yes = -1;  // Positions in the tree; -1 in a leaf.
  Index no = -1;
};

// The root comes first, and each node before its children.
using Tree = std::vector<Node>;

// rewards (n, K) are finite; x (n, p) has NaN for gaps. Of trees that are equally good, up to rounding, the
// one with the fewest leaves is returned. The result does not depend on the threads of the Execution.
Tree search(const Table& rewards, const Table& x, const Options& options = {});

// For each row of x, the position of its leaf.
std::vector<Index> leaves(const Tree& tree, const Table& x);

}  // namespace causalgp::policy
