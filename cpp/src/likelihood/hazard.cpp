// A censored time. The latent values are the log hazards, on the cohort's clock, in each of a few periods, so
// a cell is a Poisson count of 0 or 1 over the clock time that the row spent there.
#include <algorithm>
#include <utility>

#include "likelihood/clock.hpp"
#include "likelihood/likelihood.hpp"

namespace causalgp {

const LikelihoodKind& hazard_kind();

namespace {

// A weighted sum of survival probabilities at points of the clock, as a share of the weights' total.
class SurvivalSum final : public Functional {
 public:
  struct Point {
    double weight;
    Index period;
    double elapsed;  // Since that period began.
  };

  // The points are in order.
  SurvivalSum(std::vector<Point> points, Vector lengths, double total)
      : Functional(kLogitLink, total),
        points_(std::move(points)),
        lengths_(std::move(lengths)),
        total_(total) {}

  Reading read(const MatrixView& latent, bool with_influence) const override {
    using Column = Eigen::ArrayXd;
    constexpr double kMargin = 1e-12;
    constexpr double kFarthest = 30;
    const Index rows = latent.rows();
    const Matrix hazard = latent.array().min(kFarthest).max(-kFarthest).exp();
    Matrix spent = Matrix::Zero(rows, lengths_.size() + 1);  // The cumulative hazard as each period begins.
    for (Index p = 0; p < lengths_.size(); ++p) spent.col(p + 1) = spent.col(p) + lengths_[p] * hazard.col(p);

    Column share = Column::Zero(rows);
    Matrix slope = Matrix::Zero(rows, lengths_.size());  // Of the share, in each log hazard.
    auto point = points_.rbegin();
    for (Index p = lengths_.size() - 1; p >= 0; --p) {
      Column pull = lengths_[p] * share;
      for (; point != points_.rend() && point->period == p; ++point) {
        const Column alive =
            point->weight / total_ * (-spent.col(p).array() - point->elapsed * hazard.col(p).array()).exp();
        share += alive;
        pull += point->elapsed * alive;
      }
      slope.col(p) = -pull * hazard.col(p).array();
    }
    share = share.max(kMargin).min(1 - kMargin);
    Reading reading{(share / (1 - share)).log(), slope.array().colwise() / (share * (1 - share)), {}};
    if (with_influence) {
      const Matrix alive = (-spent.array()).exp();
      const auto events = alive.leftCols(lengths_.size()).array() - alive.rightCols(lengths_.size()).array();
      reading.influence = total_ * slope.array() / (events + kMargin);
    }
    return reading;
  }

 private:
  std::vector<Point> points_;
  Vector lengths_;
  double total_;
};

// The settings are these, then each period's end on the clock, and then the clock's knots.
enum HazardSetting { kDefaultHorizon, kPeriods, kFirstEnd };

class Hazard final : public Likelihood {
 public:
  explicit Hazard(Vector values)
      : Likelihood(hazard_kind(), kLogLink, std::move(values), kFirstEnd + 4),
        ends_(settings().segment(kFirstEnd, stated_periods())),
        clock_(settings().tail(settings().size() - kFirstEnd - ends_.size()).reshaped(Eigen::AutoSize, 3)) {}

  static LikelihoodKind::Suit suits(const Responses& responses) {
    const bool timed = responses.event.size() == responses.y.size() && responses.exposure.size() == 0 &&
                       (responses.y.array() >= 0).all();
    return timed ? LikelihoodKind::Suit::kCertain : LikelihoodKind::Suit::kRefused;
  }

  static Vector learn(const Responses& responses) {
    constexpr double kEventsPerPeriod = 25;
    constexpr double kMostPeriods = 10;
    constexpr double kFollowedShare = 0.1;  // Of every arm, at the default horizon.
    double horizon = HUGE_VAL;
    for (Index arm = 0; arm < responses.arms; ++arm) {
      std::vector<double> times;
      double events = 0;
      for (Index i = 0; i < responses.y.size(); ++i) {
        if (responses.arm[i] != static_cast<double>(arm) || responses.weight[i] == 0) continue;
        times.push_back(responses.y[i]);
        events += responses.event[i] * responses.weight[i];
      }
      if (events == 0) throw InputError("each arm needs at least one event");
      std::sort(times.rbegin(), times.rend());
      const double followed = std::ceil(kFollowedShare * static_cast<double>(times.size() - 1));
      horizon = std::min(horizon, times[static_cast<std::size_t>(followed)]);
    }
    const Clock clock = Clock::learn(responses.y, responses.event, responses.weight);

    // Periods hold about equal numbers of events, and end with a jump.
    std::vector<double> exits;
    for (Index i = 0; i < responses.y.size(); ++i) {
      if (responses.event[i] == 1) exits.push_back(clock.exit(responses.y[i], true));
    }
    std::sort(exits.begin(), exits.end());
    const auto periods = static_cast<std::size_t>(
        std::clamp(static_cast<double>(exits.size()) / kEventsPerPeriod, 2.0, kMostPeriods));
    const auto after = clock.knots().col(2);
    std::vector<double> settings{horizon, 0};
    for (std::size_t p = 1; p <= periods; ++p) {
      const double quantile = exits[(p * exits.size() / periods) - 1];
      const double end = *std::lower_bound(after.begin(), after.end() - 1, quantile);
      if (end > settings.back()) settings.push_back(end);
    }
    settings[kPeriods] = static_cast<double>(settings.size() - kFirstEnd);
    settings.insert(settings.end(), clock.knots().data(), clock.knots().data() + clock.knots().size());
    return Vector::Map(settings.data(), static_cast<Index>(settings.size()));
  }

  Site site(double y, double exposure, double latent) const override {
    constexpr double kFarthest = 300;
    const double mean = exposure * std::exp(std::clamp(latent, -kFarthest, kFarthest));
    return {(y * latent) - mean, y - mean, mean};
  }
  double offset(Index /*arm*/) const override { return 0; }

  Vector period_lengths() const override {
    Vector lengths = ends_;
    lengths.tail(ends_.size() - 1) -= ends_.head(ends_.size() - 1);
    return lengths;
  }

  void fill_cells(const Responses& responses, Data& data) const override {
    constexpr double kLeastExposure = 1e-9;  // Of an event that came before the clock's first knot.
    data.y.setZero(responses.y.size(), ends_.size());
    data.exposure = data.y;
    for (Index i = 0; i < responses.y.size(); ++i) {
      const double exit = clock_.exit(responses.y[i], responses.event[i] == 1);
      const Index last = period_of(exit);
      for (Index p = 0; p < last; ++p) data.exposure(i, p) = ends_[p] - begin(p);
      data.exposure(i, last) = std::max(exit - begin(last), kLeastExposure * responses.event[i]);
      data.y(i, last) = responses.event[i];
    }
  }

  std::unique_ptr<Functional> functional(const Model::Question& question) const override {
    const double horizon = question.horizon < 0 ? settings()[kDefaultHorizon] : question.horizon;
    if (question.measure == Measure::kSurvival)
      return std::make_unique<SurvivalSum>(std::vector{point_at(clock_.at(horizon)[1], 1)}, period_lengths(),
                                           1);
    if (horizon == 0) throw InputError("a restricted mean needs a horizon above 0");
    return std::make_unique<SurvivalSum>(points_up_to(horizon), period_lengths(), horizon);
  }

 private:
  Index stated_periods() const {
    const double periods = settings()[kPeriods];
    const double knots = (static_cast<double>(settings().size() - kFirstEnd) - periods) / 3;
    if (!(periods >= 1 && knots >= 1 && knots == std::floor(knots)))
      throw InputError("the settings of a likelihood are malformed");
    return static_cast<Index>(periods);
  }

  double begin(Index period) const { return period == 0 ? 0 : ends_[period - 1]; }
  Index period_of(double reading) const {
    return std::lower_bound(ends_.begin(), ends_.end() - 1, reading) - ends_.begin();
  }
  SurvivalSum::Point point_at(double reading, double weight) const {
    return {weight, period_of(reading), reading - begin(period_of(reading))};
  }

  // The stretches between knots, merged while the clock moves little, each at its mean reading.
  std::vector<SurvivalSum::Point> points_up_to(double horizon) const {
    constexpr double kWidestMerge = 0.04;  // The curve's bend over this much hazard is under 1 in 10,000.
    std::vector<SurvivalSum::Point> points;
    double from = 0;
    double first = 0;
    for (Index k = 0; from < horizon; ++k) {
      const double to = k < clock_.knots().rows() ? std::min(clock_.knots()(k, 0), horizon) : horizon;
      if (to == from) continue;
      const SurvivalSum::Point next = point_at(clock_.at((from + to) / 2)[1], to - from);
      from = to;
      if (points.empty() || next.period != points.back().period || next.elapsed - first > kWidestMerge) {
        points.push_back(next);
        first = next.elapsed;
        continue;
      }
      SurvivalSum::Point& last = points.back();
      last.weight += next.weight;
      last.elapsed += (next.elapsed - last.elapsed) * next.weight / last.weight;
    }
    return points;
  }

  Vector ends_;
  Clock clock_;
};

}  // namespace

const LikelihoodKind& hazard_kind() {
  static constexpr LikelihoodKind kKind{
      "hazard",      "survival",    "an event for each row, times from 0, and no exposure",
      Hazard::suits, Hazard::learn, make_as<Hazard>};
  return kKind;
}

}  // namespace causalgp
