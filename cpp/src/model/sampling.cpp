#include "model/sampling.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace causalgp {
namespace {

// The sample in random order within each arm. The first row's arm comes first, whatever it is called.
std::vector<Index> shuffled_sample(const VectorView& treatment, Index limit, Random& random) {
  std::array<std::vector<Index>, 2> arms;
  for (Index i = 0; i < treatment.size(); ++i) arms[treatment[i] == treatment[0] ? 0 : 1].push_back(i);
  std::vector<Index> sample;
  for (int arm = 0; arm < 2; ++arm) {
    std::vector<Index>& rows = arms[arm];
    const auto own = static_cast<Index>(rows.size());
    const Index wanted = std::min(own, std::max(limit / 2, limit - (treatment.size() - own)));
    for (Index i = 0; i < wanted; ++i) {
      std::swap(rows[i], rows[i + random.below(own - i)]);
      sample.push_back(rows[i]);
    }
  }
  return sample;
}

}  // namespace

std::vector<Index> sample_rows(const VectorView& treatment, Index limit, Random& random) {
  std::vector<Index> rows = shuffled_sample(treatment, limit, random);
  std::sort(rows.begin(), rows.end());
  return rows;
}

std::vector<std::vector<Index>> deal_blocks(const Observations& data, Index limit, Index block_rows,
                                            Random& random) {
  Vector treatment = Vector::Ones(data.rows());
  treatment.head(data.controls).setZero();
  const std::vector<Index> sample = shuffled_sample(treatment, limit, random);
  std::vector<std::vector<Index>> hands((sample.size() + block_rows - 1) / block_rows);
  for (std::size_t i = 0; i < sample.size(); ++i) hands[i % hands.size()].push_back(sample[i]);
  for (std::vector<Index>& rows : hands) std::sort(rows.begin(), rows.end());
  return hands;
}

std::vector<Index> all_rows(const std::vector<std::vector<Index>>& blocks) {
  std::vector<Index> rows;
  for (const std::vector<Index>& block : blocks) rows.insert(rows.end(), block.begin(), block.end());
  std::sort(rows.begin(), rows.end());
  return rows;
}

}  // namespace causalgp
