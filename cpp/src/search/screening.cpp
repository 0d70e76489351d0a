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

  void add(const Eigen::Array3f& bin, double x) {
    r += bin[0];
    rx += bin[0] * x;
    p += bin[1];
    px += bin[1] * x;
    pxx += bin[1] * x * x;
    rows += bin[2];
  }
};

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

// For each arm's cells, and each of up to kLanes parents from `first` on.
std::vector<Screen::Cell> Screen::histograms(const std::vector<Term>& parents, Index first,
                                             const Vector& residual, const Vector& weight) const {
  constexpr Index kSlabRows = 256;
  constexpr float kOverLeastValue =
      1e30F;  // Counts rows without a comparison, which Eigen does not vectorise.
  const Index lanes = std::min(kLanes, static_cast<Index>(parents.size()) - first);
  std::vector<Cell> all(data_.arms() * starts_.back(), Cell::Zero());
  Eigen::Array<float, kLanes, kSlabRows> values = Eigen::Array<float, kLanes, kSlabRows>::Zero();
  for (Index arm = 0; arm < data_.arms(); ++arm) {
    Cell* const histogram = &all[arm * starts_.back()];
    Eigen::Array<double, kLanes, 3> total = Eigen::Array<double, kLanes, 3>::Zero();
    for (Index start = data_.start(arm); start < data_.ends[arm]; start += kSlabRows) {
      const Index rows = std::min(kSlabRows, data_.ends[arm] - start);
      for (Index lane = 0; lane < lanes; ++lane)
        values.row(lane).head(rows) =
            term_values(parents[first + lane], data_.x.middleRows(start, rows)).cast<float>();
      Cell slab = Cell::Zero();
      for (Index i = start; i < start + rows; ++i) {
        const Eigen::Array4f value = values.col(i - start);
        const Eigen::Array4f weighted = static_cast<float>(weight[i]) * value;
        Cell entry;
        entry.col(0) = weighted * static_cast<float>(residual[i]);
        entry.col(1) = weighted * value;
        entry.col(2) = (value.abs() * kOverLeastValue).min(1.0F);
        slab += entry;
        const std::uint16_t* const end = &cells_[row_starts_[i + 1]];
        for (const std::uint16_t* cell = &cells_[row_starts_[i]]; cell != end; ++cell)
          histogram[*cell] += entry;
      }
      total += slab.cast<double>();
    }
    for (Index c = 0; c < columns_; ++c) {
      Eigen::Array<double, kLanes, 3> left = total;
      for (Index cell = starts_[c]; cell < starts_[c + 1]; ++cell) left -= histogram[cell].cast<double>();
      for (Index lane = 0; lane < lanes; ++lane) {
        if (left(lane, 2) > 0) histogram[starts_[c] + commonest_[c]].row(lane) = left.row(lane).cast<float>();
      }
    }
  }
  return all;
}

// Each column's best line, step and hinge. A gain allows for the parent, and a hinge's for the line too.
std::vector<Screen::Proposal> Screen::extend(const std::vector<Cell>& histograms, Index lane,
                                             const Matrix& directions) const {
  constexpr double kFewestRows = 5;
  constexpr double kKnotHandicap = 1.5;
  constexpr double kLeastSpread = 1e-4;
  const Index cells = starts_.back();
  Eigen::Array3Xf sums = Eigen::Array3Xf::Zero(3, directions.cols() * cells);
  for (Index arm = 0; arm < data_.arms(); ++arm) {
    for (Index d = 0; d < directions.cols(); ++d) {
      const auto loading = static_cast<float>(directions(arm, d));
      const Eigen::Array3f powers(loading, loading * loading, 1);
      for (Index cell = 0; cell < cells && loading != 0; ++cell)
        sums.col((d * cells) + cell) += powers * histograms[(arm * cells) + cell].row(lane).transpose();
    }
  }

  std::vector<Proposal> proposals(3 * columns_);
  for (Index c = 0; c < columns_; ++c) {
    // A score gains score² / (2 spread), unless rounding could swamp the spread. Few offers win, so few
    // divide.
    const auto offer = [&](Index family, double bonus, double score, double spread, double size,
                           Factor::Shape shape, double knot) {
      Proposal& best = proposals[(3 * c) + family];
      if (spread > kLeastSpread * size && score * score > 2 * spread * (best.gain - bonus))
        best = {bonus + (score * score / (2 * spread)), {c, shape, knot}};
    };
    const auto edges = static_cast<Index>(edges_[c].size());
    for (Index d = 0; d < directions.cols(); ++d) {
      const auto histogram = sums.middleCols((d * cells) + starts_[c], edges + 1);
      BinSums all;
      for (Index b = 0; b <= edges; ++b) all.add(histogram.col(b), centres_[starts_[c] + b]);
      if (all.rows < 2 * kFewestRows || all.p <= 0) continue;
      const double per_weight = 1 / all.p;
      const double mean = all.px * per_weight;
      const double level = all.r * per_weight;
      const double line_spread = all.pxx - (mean * all.px);
      const double line_score = all.rx - (mean * all.r);
      const bool bends = !is_binary(c) && line_spread > kLeastSpread * all.pxx;
      if (bends) offer(0, 0, line_score, line_spread, all.pxx, Factor::Shape::kLine, 0);
      const double per_spread = bends ? 1 / line_spread : 0;
      const double slope = line_score * per_spread;
      const double hinge_bonus = (slope * line_score / 2) - (2 * kKnotHandicap);
      BinSums low;
      for (Index b = 0; b < edges; ++b) {
        low.add(histogram.col(b), centres_[starts_[c] + b]);
        if (std::min(low.rows, all.rows - low.rows) < kFewestRows) continue;
        const double k = edges_[c][b];
        offer(1, bends ? -kKnotHandicap : 0, low.r - (level * low.p), low.p * (1 - (low.p * per_weight)),
              all.p, Factor::Shape::kAbove, k);
        if (!bends) continue;
        const double sum = low.px - (k * low.p);
        const double square = low.pxx - (2 * k * low.px) + (k * k * low.p);
        const double with_line = low.pxx - (k * low.px) - (mean * sum);
        offer(2, hinge_bonus, low.rx - (k * low.r) - (level * sum) - (with_line * slope),
              square - (sum * sum * per_weight) - (with_line * with_line * per_spread), square,
              Factor::Shape::kRise, k);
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
  parallel_chunks(static_cast<Index>(parents.size()), kLanes, [&](Index first, Index lanes) {
    const std::vector<Cell> sums = histograms(parents, first, residual, weight);
    for (Index lane = 0; lane < lanes; ++lane) by_parent[first + lane] = extend(sums, lane, directions);
  });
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
