#include "kernels/wave_pairs.hpp"

#include <cmath>
#include <utility>

#include "kernels/feature_kernel.hpp"
#include "kernels/features.hpp"
#include "kernels/priors.hpp"

namespace causalgp {
namespace {

// Each pair has two rows of settings: a column's number, the amplitude, and its settings as an additive
// kernel.
class WavePairs final : public FeatureKernel {
 public:
  enum Setting { kColumn, kAmplitude, kAdditive };

  WavePairs(const std::string& name, Matrix table) : FeatureKernel(name, std::move(table)) {
    require_valid(settings().rows() % 2 == 0 && settings().cols() > kAdditive);
    waves_ = make_additive_kernel("additive", settings().rightCols(settings().cols() - kAdditive));
    std::vector<Index> lines{0};
    for (Index row = 0; row < settings().rows(); ++row) {
      require_valid(settings()(row, kColumn) >= 0 && settings()(row, kColumn) < 1e9);
      columns_.push_back(static_cast<Index>(settings()(row, kColumn)));
      lines.push_back(lines.back() + 1 + additive_waves(*waves_, row));
    }
    // A wave's number, or 0 for the line of a column that has none.
    const auto numbers = [&](Index row) {
      const Index waves = additive_waves(*waves_, row);
      return std::pair(std::min<Index>(waves, 1), waves);
    };
    for (Index row = 0; row < settings().rows(); row += 2) {
      for (auto [k, last] = numbers(row); k <= last; ++k) {
        for (auto [l, end] = numbers(row + 1); l <= end && k + l <= kPairWaves + 2; ++l) {
          // An additive kernel's waves fall too fast to be multiplied as they are.
          const auto order = static_cast<double>(std::max<Index>(k, 1) * std::max<Index>(l, 1));
          products_.push_back({lines[row] + k, lines[row + 1] + l, std::pow(order, 0.75) / 2});
          groups_.push_back(row / 2);
        }
      }
    }
  }

  Index columns_needed() const override { return 1 + *std::max_element(columns_.begin(), columns_.end()); }
  Vector initial_theta() const override {
    return settings().col(kAmplitude)(Eigen::seq(0, Eigen::indexing::last, 2)).array().log();
  }

  Penalty penalty(const VectorView& theta) const override {
    const Vector relative = theta - initial_theta();
    Penalty penalty(theta.size());
    for (Index pair = 0; pair < theta.size(); ++pair) add_power_tails(penalty, pair, relative[pair], 0.5, 1);
    return penalty;
  }

  Matrix embed(const VectorView& theta, const MatrixView& x) const override {
    const Matrix waves =
        waves_->embed(Vector::Zero(settings().rows()), Matrix(x(Eigen::indexing::all, columns_)));
    Matrix features(x.rows(), static_cast<Index>(products_.size()));
    for (Index f = 0; f < features.cols(); ++f) {
      const Product& product = products_[f];
      features.col(f) = std::exp(theta[groups_[f]]) * product.scale *
                        waves.col(product.first).cwiseProduct(waves.col(product.second));
    }
    return features;
  }

 private:
  struct Product {
    Index first;
    Index second;
    double scale;
  };

  std::vector<Index> columns_;
  std::shared_ptr<const Kernel> waves_;
  std::vector<Product> products_;
};

}  // namespace

std::shared_ptr<const Kernel> make_wave_pairs(const std::string& name, Matrix settings) {
  return std::make_shared<WavePairs>(name, std::move(settings));
}

Matrix wave_pairs_settings(const MatrixView& x, const std::vector<ColumnPair>& pairs, double amplitude) {
  Matrix settings;
  for (std::size_t side = 0; side < 2 * pairs.size(); ++side) {
    const Index column = pairs[side / 2][side % 2];
    const Matrix own = additive_settings(x.col(column), kPairWaves, 1, 1);
    settings.conservativeResize(static_cast<Index>(side) + 1, WavePairs::kAdditive + own.cols());
    settings.bottomRows(1) << static_cast<double>(column), amplitude, own;
  }
  return settings;
}

}  // namespace causalgp
