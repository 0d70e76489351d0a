#include "kernels/features.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/feature_kernel.hpp"
#include "kernels/priors.hpp"

namespace causalgp {
namespace {

using Array = Eigen::Array<double, Eigen::Dynamic, 1, Eigen::DontAlign>;

// Maps a column smoothly into (−1, 1), so that neither its skew nor its tails use up the waves.
struct Warp {
  double centre;
  double skew;  // Unless 0, x − centre becomes log(1 + skew (x − centre)) / skew.
  double spread;

  Array operator()(const Array& x) const {
    Array centred = x - centre;
    if (skew != 0) centred = (1 + skew * centred).max(1e-6).log() / skew;
    return centred / (centred.square() + (spread * spread)).sqrt();
  }

  // The logarithm makes the outer deciles symmetric, as far as it can while staying finite on the data.
  static Warp suited_to(const Vector& sorted) {
    const Index last = sorted.size() - 1;
    const double median = sorted[last / 2];
    const double below = median - sorted[last / 10];
    const double above = sorted[last - (last / 10)] - median;
    if (std::max(below, above) < 1.5 * std::min(below, above) || below * above == 0) return {median, 0, 2};
    const double skew =
        std::clamp((1 / below) - (1 / above), -0.98 / (sorted[last] - median), 0.98 / (median - sorted[0]));
    return {median, skew, 0.8 * std::log((1 + (skew * above)) / (1 - (skew * below))) / skew};
  }
};

class AdditiveKernel final : public FeatureKernel {
 public:
  enum Setting {
    kWaves,
    kCentre,
    kSkew,
    kSpread,
    kLow,
    kHigh,
    kScale,
    kTail,
    kSettings
  };  // One row of them for each column.
  static constexpr Index kMaxWaves = 64;

  AdditiveKernel(const std::string& name, Matrix table) : FeatureKernel(name, std::move(table)) {
    require_valid(settings().rows() > 0 && settings().cols() == kSettings);
    for (Index c = 0; c < settings().rows(); ++c) {
      require_valid(settings()(c, kWaves) >= 0 && settings()(c, kWaves) <= kMaxWaves);
      groups_.insert(groups_.end(), waves(c) + 1, c);
    }
  }

  Index columns_needed() const override { return settings().rows(); }
  Vector initial_theta() const override { return settings().col(kScale).array().log(); }

  Penalty penalty(const VectorView& theta) const override {
    const Vector relative = theta - initial_theta();
    Penalty penalty(theta.size());
    for (Index c = 0; c < theta.size(); ++c)
      add_power_tails(penalty, c, relative[c], 0.5, settings()(c, kTail));
    return penalty;
  }

  // The waves are Chebyshev polynomials of a cubic in the warped column: nearly cosines, with no
  // trigonometry.
  Matrix embed(const VectorView& theta, const MatrixView& x) const override {
    Matrix features(x.rows(), static_cast<Index>(groups_.size()));
    Array cosine;
    Array previous;
    Array wave;
    for (Index c = 0, f = 0; c < theta.size(); ++c) {
      const double scale = std::exp(theta[c]);
      features.col(f++) = scale * x.col(c);
      if (waves(c) == 0) continue;
      const double low = settings()(c, kLow);
      const double high = settings()(c, kHigh);
      cosine = Warp{settings()(c, kCentre), settings()(c, kSkew), settings()(c, kSpread)}(x.col(c));
      cosine = ((2 * cosine - low - high) / (high - low)).max(-1.0).min(1.0);
      cosine *= 1.5 - 0.5 * cosine.square();
      previous.setOnes(x.rows());
      wave = cosine;
      for (Index k = 1; k <= waves(c); ++k) {
        features.col(f++) = scale * 1.5 / (static_cast<double>(k) * std::sqrt(k)) * wave;
        previous = 2 * cosine * wave - previous;
        previous.swap(wave);
      }
    }
    return features;
  }

 private:
  Index waves(Index column) const { return static_cast<Index>(settings()(column, kWaves)); }
};

// A row of settings holds a term's scale and number of factors, each factor's column, shape, knot and width,
// and last its bounds, which only "bounded_terms" heeds.
class TermsKernel final : public FeatureKernel {
 public:
  static constexpr Index kSettings = 4 + (4 * kMaxFactors);

  TermsKernel(const std::string& name, Matrix table) : FeatureKernel(name, std::move(table)) {
    require_valid(settings().rows() > 0 && settings().cols() == kSettings);
    for (const auto& row : settings().rowwise()) {
      require_valid(row[1] >= 0 && row[1] <= kMaxFactors);
      Term& term = terms_.emplace_back();
      for (Index at = 2; at < 2 + (4 * static_cast<Index>(row[1])); at += 4) {
        require_valid(row[at] >= 0 && row[at] < 1e9 && row[at + 1] >= 0 &&
                      row[at + 1] <= static_cast<int>(Factor::Shape::kFall));
        term.push_back({static_cast<Index>(row[at]),
                        static_cast<Factor::Shape>(static_cast<int>(row[at + 1])), row[at + 2], row[at + 3]});
        columns_ = std::max(columns_, term.back().column + 1);
      }
    }
    groups_.assign(terms_.size(), -1);
  }

  Index columns_needed() const override { return columns_; }
  Vector initial_theta() const override { return {}; }
  Penalty penalty(const VectorView& /*theta*/) const override { return Penalty(0); }

  Matrix embed(const VectorView& /*theta*/, const MatrixView& x) const override {
    Matrix features(x.rows(), settings().rows());
    const bool bounded = name() == "bounded_terms";
    Vector product;
    for (Index j = 0; j < features.cols(); ++j) {
      auto values = features.col(j);
      product.setOnes(x.rows());
      multiply_by_term(terms_[j], x, product);
      values.setConstant(settings()(j, 0));
      multiply_by_clamped_line({0, 0, 1, bounded ? settings()(j, kSettings - 2) : -HUGE_VAL,
                                bounded ? settings()(j, kSettings - 1) : HUGE_VAL},
                               product.data(), x.rows(), values.data());
    }
    return features;
  }

 private:
  std::vector<Term> terms_;
  Index columns_ = 0;
};

}  // namespace

std::shared_ptr<const Kernel> make_additive_kernel(const std::string& name, Matrix settings) {
  return std::make_shared<AdditiveKernel>(name, std::move(settings));
}

Matrix additive_settings(const MatrixView& x, Index waves, double amplitude, double tail) {
  // Wide tables get fewer waves a column, which keeps the features' cost linear and bounded.
  const Index budget = 20 * waves;
  Matrix settings(x.cols(), AdditiveKernel::kSettings);
  Index curved = 0;
  for (Index c = 0; c < x.cols(); ++c) {
    Vector sorted = x.col(c);
    std::sort(sorted.begin(), sorted.end());
    const Warp warp = Warp::suited_to(sorted);
    const Index levels = std::unique(sorted.begin(), sorted.end()) - sorted.begin();
    const Array ends = warp(sorted(std::vector<Index>{0, levels - 1}));
    const bool bends = levels > 2 && ends[1] > ends[0];
    curved += bends ? 1 : 0;
    settings.row(c) << static_cast<double>(bends ? std::min(waves, levels - 1) : 0), warp.centre, warp.skew,
        warp.spread, ends[0], ends[1], amplitude / std::sqrt(static_cast<double>(x.cols())), tail;
  }
  const Index affordable = budget / std::max<Index>(curved, 1);
  settings.col(AdditiveKernel::kWaves) =
      settings.col(AdditiveKernel::kWaves).cwiseMin(static_cast<double>(affordable));
  return settings;
}

Index additive_waves(const Kernel& additive, Index column) {
  return static_cast<Index>(additive.settings()(column, AdditiveKernel::kWaves));
}

bool have_same_features(const Kernel& a, const Kernel& b) {
  return a.name() == "additive" && b.name() == "additive" && a.settings().rows() == b.settings().rows() &&
         a.settings().leftCols(AdditiveKernel::kScale) == b.settings().leftCols(AdditiveKernel::kScale);
}

std::shared_ptr<const Kernel> make_terms_kernel(const std::string& name, Matrix settings) {
  return std::make_shared<TermsKernel>(name, std::move(settings));
}

Matrix terms_settings(const std::vector<ScaledTerm>& terms) {
  Matrix settings = Matrix::Zero(static_cast<Index>(terms.size()), TermsKernel::kSettings);
  for (Index j = 0; j < settings.rows(); ++j) {
    settings(j, 0) = terms[j].scale;
    settings.row(j).tail(2) << terms[j].lowest, terms[j].highest;
    settings(j, 1) = static_cast<double>(terms[j].term.size());
    Index at = 2;
    for (const Factor& factor : terms[j].term) {
      settings(j, at++) = static_cast<double>(factor.column);
      settings(j, at++) = static_cast<int>(factor.shape);
      settings(j, at++) = factor.knot;
      settings(j, at++) = factor.width;
    }
  }
  return settings;
}

}  // namespace causalgp
