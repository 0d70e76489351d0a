// Each arm is told from the first by the model of a yes/no outcome, with terms at a lower price: what
// confounds can be too weak, piece by piece, for a sparse model to keep.
#include "model/score.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/input.hpp"
#include "parallel.hpp"
#include "prior/prior.hpp"
#include "search/dictionary.hpp"
#include "weights/weight_fit.hpp"

namespace causalgp {
namespace {

// An arm is absent where its odds are this many times less than in the cohort. A small cohort cannot show
// that, so it is also absent where it is merely scarce but has no row with so low a score.
constexpr double kAbsentOddsRatio = 50;
constexpr double kScarceOddsRatio = 12;

// The rows of the first arm and of another, interleaved, with the arm as their outcome.
Data contrast_of(const Data& data, Index arm) {
  std::vector<std::pair<double, Index>> places;
  for (const Index own : {Index{0}, arm}) {
    for (Index i = 0; i < data.count(own); ++i)
      places.emplace_back((static_cast<double>(i) + 0.5) / static_cast<double>(data.count(own)),
                          data.start(own) + i);
  }
  std::sort(places.begin(), places.end());
  std::vector<Index> rows;
  Vector y(static_cast<Index>(places.size()));
  for (const auto& [place, row] : places) {
    y[static_cast<Index>(rows.size())] = row >= data.ends[0] ? 1 : 0;
    rows.push_back(row);
  }
  Data pair = Data::plain(data.x(rows, Eigen::indexing::all), y, {y.size()});
  pair.weight = data.weight(rows);
  if (data.cluster.empty()) return pair;

  // Rows that were assigned together count as one, or the score would learn their clusters by heart.
  Matrix sums = Matrix::Zero(1 + *std::max_element(data.cluster.begin(), data.cluster.end()), 2);
  for (Index i = 0; i < y.size(); ++i)
    sums.row(data.cluster[rows[i]]) += Eigen::RowVector2d(1, y[i] - y.mean());
  const double variance = y.mean() * (1 - y.mean());
  const double pairs = sums.col(0).squaredNorm() - static_cast<double>(y.size());
  const double alike = std::clamp(
      (sums.col(1).squaredNorm() / variance - static_cast<double>(y.size())) / (pairs + 1e-9), 0.0, 1.0);
  for (Index i = 0; i < y.size(); ++i) pair.weight[i] /= 1 + ((sums(data.cluster[rows[i]], 0) - 1) * alike);
  return pair;
}

Score::Surface fit_surface(Data pair, Suspects& suspects) {
  constexpr WeightFit::Effort kEffort{2, 4};
  const LikelihoodKind& kind = likelihood_named("logistic");
  const auto likelihood = kind.make(kind.learn({pair.y, {}, {}, pair.weight, Vector::Zero(pair.rows()), 1}));
  pair.offset.setConstant(likelihood->offset(0));
  const Index covariates = pair.x.cols();
  Draft draft = make_draft(
      pair, *likelihood,
      search_terms(pair, *likelihood, {covariates, prior::kScoreTermCost, kMaxFactors, 0, kQuickRounds}),
      covariates, {pair.rows()});
  find_pairs(pair, *likelihood, prior::kScoreLeniency, draft);
  suspects.pairs = draft.pairs;
  const Plan plan{{{{Part::kTerms, Part::kAdditive, Part::kPairs}}}};
  WeightFit fit(make_weight_prior(pair, *likelihood, plan, draft, {}, {}), likelihood, {Vector::Ones(1)}, 0,
                kEffort, 0);
  fit.finish(pair);

  const std::vector<Regressor>& found = draft.findings.regression.regressors;
  std::copy_if(found.begin(), found.end(), std::back_inserter(suspects.terms),
               [](const Regressor& r) { return r.term.size() > 1; });
  Score::Surface surface{fit.shared_basis(), fit.position().weights};
  surface.weights[0] += likelihood->offset(0);
  return surface;
}

}  // namespace

Matrix Score::log_odds(const MatrixView& covariates) const {
  constexpr double kFarthest = 30;
  Matrix against_first = Matrix::Zero(covariates.rows(), arms());
  for (Index arm = 1; arm < arms(); ++arm)
    against_first.col(arm) = surfaces[arm - 1].basis->evaluate(covariates) * surfaces[arm - 1].weights;
  const Matrix odds = against_first.array().max(-kFarthest).min(kFarthest).exp();
  Matrix result(odds.rows(), arms());
  for (Index arm = 0; arm < arms(); ++arm)
    result.col(arm) =
        (odds.col(arm).array() / (odds * (1 - Vector::Unit(arms(), arm).array()).matrix()).array()).log();
  return result;
}

Matrix Score::columns_of(const Matrix& log_odds) const {
  return height * ((log_odds.rightCols(columns()).rowwise() - centres.transpose()) *
                   widths.cwiseInverse().asDiagonal())
                      .array()
                      .tanh();
}

std::vector<Term> Score::absences(Index first) const {
  std::vector<Term> terms;
  for (Index arm = 0; arm < arms(); ++arm) {
    const Index column = std::max<Index>(arm - (arms() - columns()), 0);
    const double sign = arm < arms() - columns() ? -1 : 1;
    const auto at = [&](double ratio) {
      return height *
             std::tanh(((sign * (logit(shares[arm]) - std::log(ratio))) - centres[column]) / widths[column]);
    };
    const double near = at(kAbsentOddsRatio / 2);
    const double far = at(kAbsentOddsRatio);
    terms.push_back({{first + column, sign > 0 ? Factor::Shape::kBelow : Factor::Shape::kAbove,
                      (near + far) / 2, std::abs(far - near)}});
  }
  return terms;
}

FittedScore fit_score(const Data& data, const std::vector<Index>& arm_rows) {
  constexpr Index kMostRows = 16000;  // Its error matters only multiplied by the outcome's.
  constexpr double kHeight = 4;       // In SDs of the log odds.
  constexpr double kLeastSd = 0.5;    // A score that barely varies is not blown up.
  const Index arms = data.arms();
  const Data sample = data.sample(kMostRows);
  FittedScore fitted;
  Score& score = fitted.score;
  score.surfaces.resize(arms - 1);
  score.shares.resize(arms);
  Vector stands_for(arms);
  for (Index arm = 0; arm < arms; ++arm) {
    stands_for[arm] = static_cast<double>(arm_rows[arm]) / static_cast<double>(sample.count(arm));
    score.shares[arm] = stands_for[arm] * sample.of_arm(arm, sample.weight).sum();
  }
  score.shares /= score.shares.sum();
  std::vector<Suspects> suspects(arms - 1);
  parallel_for(arms - 1, [&](Index j) {
    score.surfaces[j] = fit_surface(contrast_of(sample, j + 1), suspects[j]);
    score.surfaces[j].weights[0] += std::log(stands_for[j + 1] / stands_for[0]);
  });
  for (const Suspects& own : suspects) {
    fitted.suspects.terms.insert(fitted.suspects.terms.end(), own.terms.begin(), own.terms.end());
    if (own.pairs.size() > fitted.suspects.pairs.size()) fitted.suspects.pairs = own.pairs;
  }

  Matrix log_odds(data.rows(), arms);
  parallel_chunks(data.rows(), kMarginalRows, [&](Index start, Index size) {
    log_odds.middleRows(start, size) = score.log_odds(data.x.middleRows(start, size));
  });
  const auto used = log_odds.rightCols(arms == 2 ? 1 : arms);
  score.height = kHeight;
  score.centres = used.colwise().mean();
  score.widths =
      kHeight *
      (used.rowwise() - score.centres.transpose()).array().square().colwise().mean().sqrt().max(kLeastSd);
  score.floors.resize(arms);
  for (Index arm = 0; arm < arms; ++arm) {
    const double typical = logit(score.shares[arm]);
    const double least =
        std::min(data.of_arm(arm, log_odds).col(arm).minCoeff() - 1e-6, typical - std::log(kScarceOddsRatio));
    score.floors[arm] = std::max(typical - std::log(kAbsentOddsRatio), least);
  }
  fitted.columns = score.columns_of(log_odds);
  return fitted;
}

}  // namespace causalgp
