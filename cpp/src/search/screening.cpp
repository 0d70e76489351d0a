#include "search/screening.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "causalgp/model.hpp"
#include "parallel.hpp"

namespace causalgp {
namespace {

// Near the quantiles, each midway between two distinct values.
std::vector<double> bin_edges(const VectorView& column, Index bins) {
  constexpr Index kMostSorted = 2048;
  const Index stride = (column.size() + kMostSorted - 1) / kMostSorted;
  std::vector<double> sorted;
  for (Index i = 0; i < column.size(); i += stride) sorted.push_back(column[i]);
  sorted.insert(sorted.end(), {column.minCoeff(), column.maxCoeff()});  // So that a rare category is seen.
  std::sort(sorted.begin(), sorted.end());
  const auto count = static_cast<Index>(sorted.size());
  std::vector<double> edges;
  for (Index i = 1, last = 0; i < count && static_cast<Index>(edges.size()) < bins - 1; ++i) {
    const bool ends_on_ties = sorted[i] == sorted.back() && (count - i > 4 || edges.empty());
    if (sorted[i] == sorted[i - 1] || ((i - last) * bins < count && !ends_on_ties && i * 64 < count * 63))
      continue;
    if (!ends_on_ties && (i - last) * 128 < count) continue;
    edges.push_back((sorted[i] + sorted[i - 1]) / 2);
    last = i;
  }
  return edges;
}

// With p the parent, w the weight and r the residual: the sums of w p² xᵏ and of w p r xᵏ over some rows.
struct BinSums {
  double rows = 0, p = 0, px = 0, pxx = 0, r = 0, rx = 0;

  void add(const Eigen::Array4f& bin, double x) {
    r += bin[0];
    rx += bin[0] * x;
    p += bin[1];
    px += bin[1] * x;
    pxx += bin[1] * x * x;
    rows += bin[2];
  }
};

double gain_of(double score, double spread, double size) {
  return spread > 1e-4 * size ? score * score / (2 * spread) : 0;
}

}  // namespace

Screen::Screen(const Data& data)
    : data_(data),
      columns_(data.x.cols()),
      edges_(columns_),
      starts_{0},
      commonest_(columns_),
      row_starts_{0} {
  static_assert((kMaxColumns + kMaxArms) * kBins <= UINT16_MAX);
  const Index rows = data.rows();
  std::vector<std::uint8_t> bins(rows * columns_);
  Matrix centres = Matrix::Zero(kBins, columns_);
  parallel_chunks(columns_, 8, [&](Index first, Index size) {
    for (Index c = first; c < first + size; ++c) {
      const std::vector<double>& edges = edges_[c] = bin_edges(data.x.col(c), kBins);
      std::array<double, 32> padded{};
      padded.fill(HUGE_VAL);
      std::copy(edges.begin(), edges.end(), padded.begin());
      const Index longest_step = edges.size() < 2 ? 1 : 16;
      Vector counts = Vector::Zero(kBins);
      for (Index i = 0; i < rows; ++i) {
        const double value = data.x(i, c);
        Index bin = 0;  // By bisection, without branches.
        for (Index step = longest_step; step > 0; step /= 2)
          bin += step * static_cast<Index>(padded[bin + step - 1] < value);
        bins[(i * columns_) + c] = static_cast<std::uint8_t>(bin);
        centres(bin, c) += value;
        ++counts[bin];
      }
      centres.col(c).array() /= counts.array().max(1.0);
      counts.maxCoeff(&commonest_[c]);
    }
  });
  for (const std::vector<double>& edges : edges_)
    starts_.push_back(starts_.back() + static_cast<Index>(edges.size()) + 1);
  centres_.resize(starts_.back());
  for (Index c = 0; c < columns_; ++c)
    centres_.segment(starts_[c], starts_[c + 1] - starts_[c]) =
        centres.col(c).head(starts_[c + 1] - starts_[c]);
  cells_.resize(bins.size() + 1);
  for (std::size_t i = 0, listed = 0; i < static_cast<std::size_t>(rows); ++i) {
    for (Index c = 0; c < columns_; ++c) {
      const Index bin = bins[(i * columns_) + c];
      cells_[listed] = static_cast<std::uint16_t>(starts_[c] + bin);
      listed += static_cast<std::size_t>(bin != commonest_[c]);
    }
    row_starts_.push_back(listed);
  }
}

Factor Screen::simplest(Index column) const {
  return edges_[column].size() == 1 ? Factor{column, Factor::Shape::kAbove, edges_[column][0]}
                                    : Factor{column};
}

// Each column's best line, step and hinge. A gain allows for the parent, and a hinge's for the line too.
std::vector<Screen::Proposal> Screen::extend(const Term& parent, const Matrix& directions,
                                             const Vector& residual, const Vector& weight) const {
  constexpr double kFewestRows = 5;
  constexpr double kKnotHandicap = 1.5;
  const Vector values = term_values(parent, data_.x);
  // Each arm's, and then each direction's.
  thread_local Eigen::Array4Xf sums;
  const Index cells = starts_.back();
  sums.setZero(4, (data_.arms() + directions.cols()) * cells);
  for (Index arm = 0; arm < data_.arms(); ++arm) {
    auto* histogram = reinterpret_cast<Eigen::Array4f*>(&sums(0, arm * cells));
    Eigen::Array4d total = Eigen::Array4d::Zero();
    for (Index i = data_.start(arm); i < data_.ends[arm]; ++i) {
      if (values[i] == 0) continue;
      const double weighted = weight[i] * values[i];
      const Eigen::Array4d exact(weighted * residual[i], weighted * values[i], 1, 0);
      const Eigen::Array4f entry = exact.cast<float>();
      total += exact;
      const std::uint16_t* const end = &cells_[row_starts_[i + 1]];
      for (const std::uint16_t* cell = &cells_[row_starts_[i]]; cell != end; ++cell)
        histogram[*cell] += entry;
    }
    for (Index c = 0; c < columns_; ++c) {
      Eigen::Array4d left = total;
      for (Index cell = starts_[c]; cell < starts_[c + 1]; ++cell) left -= histogram[cell].cast<double>();
      if (left[2] > 0) histogram[starts_[c] + commonest_[c]] = left.cast<float>();
    }
    for (Index d = 0; d < directions.cols(); ++d) {
      const auto loading = static_cast<float>(directions(arm, d));
      if (loading == 0) continue;
      sums.middleCols((data_.arms() + d) * cells, cells) +=
          sums.middleCols(arm * cells, cells).colwise() * Eigen::Array4f(loading, loading * loading, 1, 0);
    }
  }

  std::vector<Proposal> proposals(3 * columns_);
  for (Index c = 0; c < columns_; ++c) {
    const auto offer = [&](Index family, double gain, Factor::Shape shape, double knot) {
      Proposal& best = proposals[(3 * c) + family];
      if (gain > best.gain) best = {gain, {c, shape, knot}};
    };
    const auto edges = static_cast<Index>(edges_[c].size());
    for (Index d = 0; d < directions.cols(); ++d) {
      const auto histogram = sums.middleCols(((data_.arms() + d) * cells) + starts_[c], edges + 1);
      BinSums all;
      for (Index b = 0; b <= edges; ++b) all.add(histogram.col(b), centres_[starts_[c] + b]);
      if (all.rows < 2 * kFewestRows || all.p <= 0) continue;
      const double mean = all.px / all.p;
      const double level = all.r / all.p;
      const double line_spread = all.pxx - (mean * all.px);
      const double line_score = all.rx - (mean * all.r);
      const bool bends = !is_binary(c) && line_spread > 1e-4 * all.pxx;
      if (bends) offer(0, gain_of(line_score, line_spread, all.pxx), Factor::Shape::kLine, 0);
      BinSums low;
      for (Index b = 0; b < edges; ++b) {
        low.add(histogram.col(b), centres_[starts_[c] + b]);
        if (std::min(low.rows, all.rows - low.rows) < kFewestRows) continue;
        const double k = edges_[c][b];
        const double step = gain_of(low.r - (level * low.p), low.p * (1 - (low.p / all.p)), all.p);
        offer(1, step - (bends ? kKnotHandicap : 0), Factor::Shape::kAbove, k);
        if (!bends) continue;
        const double sum = low.px - (k * low.p);
        const double square = low.pxx - (2 * k * low.px) + (k * k * low.p);
        const double with_line = low.pxx - (k * low.px) - (mean * sum);
        const double score = low.rx - (k * low.r) - (level * sum) - (with_line * line_score / line_spread);
        const double spread = square - (sum * sum / all.p) - (with_line * with_line / line_spread);
        const double line = gain_of(line_score, line_spread, all.pxx);
        offer(2, line + gain_of(score, spread, square) - (2 * kKnotHandicap), Factor::Shape::kRise, k);
      }
    }
  }
  return proposals;
}

std::vector<Term> Screen::propose(const std::vector<Term>& parents, const Matrix& directions,
                                  const Vector& residual, const Vector& weight) const {
  constexpr int kProposals = 48;
  constexpr double kFactorHandicap = 2;
  std::vector<std::vector<Proposal>> by_parent(parents.size());
  parallel_for(static_cast<Index>(parents.size()),
               [&](Index i) { by_parent[i] = extend(parents[i], directions, residual, weight); });
  std::vector<Proposal> ranked;
  for (std::size_t i = 0; i < parents.size(); ++i) {
    for (const Proposal& proposal : by_parent[i]) {
      const double gain = proposal.gain - (kFactorHandicap * static_cast<double>(parents[i].size()));
      if (gain > 1) ranked.push_back({gain, proposal.factor, i});
    }
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.gain > b.gain; });

  // One strong column would otherwise fill the list under every parent.
  const Index per_column = std::max<Index>(5, kProposals / columns_);
  std::map<Index, Index> uses;
  std::vector<Term> terms;
  int taken = 0;
  for (const Proposal& proposal : ranked) {
    if (++uses[proposal.factor.column] > per_column) continue;
    const Term& parent = parents[proposal.parent];
    terms.push_back(parent);
    terms.push_back(with_factor(parent, proposal.factor));
    terms.push_back(with_factor(parent, proposal.factor.complement()));
    if (++taken == kProposals) break;
  }
  return terms;
}

}  // namespace causalgp
