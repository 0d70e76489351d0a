#include "search/term_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "likelihood/site_loop.hpp"
#include "parallel.hpp"
#include "prior/prior.hpp"
#include "search/directions.hpp"
#include "search/screening.hpp"

namespace causalgp {
namespace {

// A step narrower than this is a threshold, blurred by the doubt about where it lies. A wider one is a ramp.
constexpr double kReach = 0.3;

constexpr Index kMostRowsFromScratch = 8000;
constexpr int kFinishingRounds = 3;

bool is_threshold(const Factor& factor) { return factor.is_step() && factor.width <= kReach; }

Term without_factor(Term term, std::size_t position) {
  term.erase(term.begin() + static_cast<Index>(position));
  return term;
}

// Each round reweights the rows, proposes terms, selects among them and moves the thresholds.
class TermSearch {
 public:
  TermSearch(const Screen& screen, const Likelihood& likelihood, const SearchOptions& options,
             Regression start)
      : data_(screen.data()),
        likelihood_(likelihood),
        options_(options),
        screen_(screen),
        selection_{std::move(start)} {}

  Selection run(int rounds, bool from_scratch) {
    // The score is built of the same columns, and would hide their own terms; so it joins only once those are
    // found.
    bool with_score = !from_scratch || options_.covariates == data_.x.cols();
    for (int round = 0, quiet = 0; round < rounds; ++round) {
      const bool settled = quiet >= 2 && round > kFinishingRounds;
      if (settled && with_score) break;
      if (!with_score && (settled || (round >= kQuickRounds && round + kFinishingRounds >= rounds)))
        std::tie(with_score, quiet) = std::pair(true, 0);
      const std::size_t before = regressors().size();
      reweight();
      if (round > 0 || !from_scratch) refine_thresholds();
      const bool all_pairs = round == (from_scratch ? 2 : 0) || round == 5;
      std::set<Term> terms = neighbours(std::array{0.25, 0.08, 0.03}[round % 3]);
      for (Term& term : screen_.propose(parents(all_pairs), regression().directions, problem_.residual(),
                                        problem_.weight)) {
        // It enters only as a curve of its own.
        if (term.empty() || term.back().column < options_.covariates || (with_score && term.size() == 1))
          terms.insert(std::move(term));
      }
      TermPool pool{
          {terms.begin(), terms.end()}, {}, options_.covariates, likelihood_.is_dispersed() ? 0.0 : 1.0};
      pool.costs = costs(pool.terms);
      step_towards(select_terms(data_, problem_, pool, regression()));
      quiet = regressors().size() == before ? quiet + 1 : 0;
    }
    return selection_;
  }

 private:
  Regression& regression() { return selection_.regression; }
  std::vector<Regressor>& regressors() { return selection_.regression.regressors; }

  Sites sites_of(const Vector& fitted) {
    return sites_at(likelihood_, data_, 0, regression().with_baseline(data_, fitted));
  }

  // Normal noise also gets Huber's weights, against outliers.
  void reweight() {
    constexpr double kOutlyingSds = 2.5;
    const Vector fitted = regression().values(data_);
    Sites sites = sites_of(fitted);
    if (data_.periods() > 1) {
      // A Newton step for the periods, which the pooled sites leave out.
      for (Index arm = 0; arm < data_.arms(); ++arm) {
        const Vector step =
            (data_.of_arm(arm, sites.slope).colwise().sum() - regression().baseline.row(arm)).array() /
            (data_.of_arm(arm, sites.precision).colwise().sum().array() + 1);
        regression().baseline.row(arm) += step.cwiseMin(1.0).transpose();
      }
      sites = sites_of(fitted);
    }
    problem_ =
        working_problem(likelihood_, data_, sites, fitted, 2.0 * static_cast<double>(regressors().size()));
    if (!likelihood_.is_gaussian()) return;
    const Vector size = problem_.residual().array().abs() *
                        (problem_.weight.array() / (data_.weight.array() + 1e-100)).sqrt();
    problem_.weight.array() *= (kOutlyingSds / size.array().max(1e-100)).min(1.0);
  }

  // Takes as much of the step as the likelihood bears out.
  void step_towards(Selection next) {
    constexpr double kLeastFraction = 1e-3;
    double fraction = 1;
    if (!likelihood_.is_gaussian()) {
      const Vector step = next.regression.values(data_) - problem_.fitted;
      const double length = problem_.weight.dot(step.cwiseAbs2());
      const double gain = problem_.weight.dot(step.cwiseProduct(problem_.residual())) - (length / 2);
      const auto density = [&](double part) {
        return sites_of(problem_.fitted + part * step)
            .log_density.cwiseQuotient(data_.by_row(problem_.dispersion))
            .sum();
      };
      const double start = density(0);
      while (fraction > kLeastFraction && !keeps_promise(fraction, gain, length, density(fraction) - start))
        fraction /= 2;
    }
    std::vector<Regressor>& blend = next.regression.regressors;
    for (Regressor& regressor : blend) regressor.coefficient *= fraction;
    for (std::size_t i = 0; fraction < 1 && i < regressors().size(); ++i) {
      Regressor old = regressors()[i];
      old.coefficient *= 1 - fraction;
      const auto same =
          std::find_if(blend.begin(), blend.end(), [&](const Regressor& r) { return r.is_same(old); });
      if (same == blend.end()) {
        blend.push_back(old);
      } else {
        same->coefficient += old.coefficient;
      }
    }
    selection_ = std::move(next);
  }

  std::set<Term> current_terms() {
    std::set<Term> terms;
    for (const Regressor& regressor : regressors()) terms.insert(regressor.term);
    return terms;
  }

  // The current terms, and each with one factor removed, reversed, straightened, or moved or widened by
  // `shift`.
  std::set<Term> neighbours(double shift) {
    std::set<Term> terms = current_terms();
    for (const Term& term : current_terms()) {
      for (std::size_t i = 0; i < term.size(); ++i) {
        const Factor& factor = term[i];
        const Term rest = without_factor(term, i);
        terms.insert({rest, with_factor(rest, factor.complement()),
                      with_factor(rest, screen_.simplest(factor.column))});
        const auto vary = [&](double knot, double width) {
          terms.insert(with_factor(rest, {factor.column, factor.shape, knot, width}));
        };
        if (factor.shape == Factor::Shape::kLine || screen_.is_binary(factor.column)) continue;
        if (is_threshold(factor)) {
          vary(factor.knot, shift > 0.1 ? 1.5 : 0.7);
          continue;
        }
        vary(factor.knot - shift, factor.width);
        vary(factor.knot + shift, factor.width);
        if (!factor.is_step()) continue;
        vary(factor.knot, factor.width * (1 + (2 * shift)));
        vary(factor.knot, factor.width / (1 + (2 * shift)));
      }
    }
    return terms;
  }

  // With `all_pairs`, every column is a parent, so that an interaction needs no main effect to be found.
  std::vector<Term> parents(bool all_pairs) {
    constexpr Index kMostColumnsForPairs = 100;
    std::set<Term> terms;
    for (const Term& term : current_terms()) {
      terms.insert(term);
      for (std::size_t i = 0; i < term.size(); ++i) {
        terms.insert({without_factor(term, i), {screen_.simplest(term[i].column)}});
      }
    }
    for (Index c = 0; all_pairs && c < std::min(data_.x.cols(), kMostColumnsForPairs); ++c) {
      terms.insert(Term{screen_.simplest(c)});
    }
    std::vector<Term> result;
    std::copy_if(terms.begin(), terms.end(), std::back_inserter(result),
                 [&](const Term& term) { return term.size() < options_.max_factors; });
    return result;
  }

  // Minus the log prior odds of each term. Columns and knots that other terms use are cheaper.
  Vector costs(const std::vector<Term>& terms) {
    const std::set<Term> current = current_terms();
    std::map<Index, int> column_uses;
    std::map<std::pair<Index, double>, int> knot_uses;
    const auto count = [&](const Term& term, int change) {
      for (const Factor& factor : term) {
        column_uses[factor.column] += change;
        knot_uses[{factor.column, factor.knot}] += change;
      }
    };
    for (const Term& term : current) count(term, 1);
    const double new_column = std::log(static_cast<double>(data_.x.cols()));
    const double used_column =
        std::min(new_column, std::log(static_cast<double>(column_uses.size()) + 1) + 0.3);
    const double base = prior::kTermCost + options_.extra_cost +
                        (std::log(std::max(static_cast<double>(data_.rows()) / 1000, 1.0)) / 2);
    Vector result = Vector::Constant(static_cast<Index>(terms.size()), base - prior::kFactorCost);
    for (Index j = 0; j < result.size(); ++j) {
      const auto own = static_cast<int>(current.count(terms[j]));
      count(terms[j], -own);
      for (const Factor& factor : terms[j]) {
        result[j] += prior::kFactorCost + (column_uses[factor.column] > 0 ? used_column : new_column);
        if (factor.shape == Factor::Shape::kLine || screen_.is_binary(factor.column)) continue;
        result[j] += knot_uses[{factor.column, factor.knot}] > 0 ? prior::kKnotCost / 3 : prior::kKnotCost;
        if (factor.width > kReach) result[j] += prior::kRampCost;
      }
      count(terms[j], own);
    }
    return result;
  }

  void refine_thresholds() {
    std::set<std::pair<Index, double>> thresholds;
    for (const Regressor& regressor : regressors()) {
      for (const Factor& factor : regressor.term) {
        if (is_threshold(factor) && !screen_.is_binary(factor.column))
          thresholds.emplace(factor.column, factor.knot);
      }
    }
    for (const auto& [column, knot] : thresholds) refine_threshold(column, knot);
  }

  // Moves a threshold to its posterior mean nearby, with the coefficients held.
  void refine_threshold(Index column, double knot) {
    std::vector<Index> rows;
    for (Index i = 0; i < data_.rows(); ++i) {
      if (std::abs(data_.x(i, column) - knot) < kReach) rows.push_back(i);
    }
    const Data near = data_.take(rows);
    const auto moved_to = [&](double place, double width = 0) {
      Regression moved = regression();
      for (Regressor& regressor : moved.regressors) {
        for (Factor& factor : regressor.term) {
          if (is_threshold(factor) && factor.column == column && factor.knot == knot)
            factor = {column, factor.shape, place, width};
        }
        std::sort(regressor.term.begin(), regressor.term.end());
      }
      return moved;
    };
    const Vector above = moved_to(knot - kReach).values(near);
    const Vector below = moved_to(knot + kReach).values(near);
    std::vector<std::pair<double, double>> crossings;  // Where a row passes below, and the nats that gains.
    for (Index k = 0; k < near.rows(); ++k) {
      const double target = problem_.target[rows[k]];
      const double gain = std::pow(target - above[k], 2) - std::pow(target - below[k], 2);
      crossings.emplace_back(near.x(k, column), problem_.weight[rows[k]] * gain / 2);
    }
    std::sort(crossings.begin(), crossings.end());
    crossings.emplace_back(knot + kReach, 0);
    const auto gaps = static_cast<Index>(crossings.size());
    Vector middle(gaps);
    Vector log_mass(gaps);
    double left = knot - kReach;
    double gained = 0;
    for (Index k = 0; k < gaps; ++k) {
      const auto [right, gain] = crossings[k];
      middle[k] = (left + right) / 2;
      log_mass[k] = right > left ? gained + std::log(right - left) : -1e300;
      left = right;
      gained += gain;
    }
    const Vector mass = (log_mass.array() - log_mass.maxCoeff()).exp();
    const double mean = mass.dot(middle) / mass.sum();
    const double variance = mass.dot(Vector((middle.array() - mean).square())) / mass.sum();
    regression() = moved_to(mean, std::min(kReach, std::sqrt(12 * variance)));
    problem_.fitted(rows) = regression().values(near);
  }

  const Data& data_;
  const Likelihood& likelihood_;
  const SearchOptions& options_;
  const Screen& screen_;
  Selection selection_;
  WorkingProblem problem_;
};

// Two thirds of the rows, a different two for each `part`.
Data leave_out_third(const Data& data, Index part) {
  std::vector<Index> rows;
  for (Index i = 0; i < data.rows(); ++i) {
    if (i % 3 != part % 3) rows.push_back(i);
  }
  return data.take(rows);
}

Selection search_once(const Screen& screen, const Likelihood& likelihood, const SearchOptions& options) {
  const Data& data = screen.data();
  if (data.rows() > kMostRowsFromScratch) {
    // The strong terms show in a quarter of the rows, which leaves a few rounds for all of them.
    const Selection draft = search_once(Screen(data.sample(data.rows() / 4)), likelihood, options);
    return TermSearch(screen, likelihood, options, draft.regression).run(kFinishingRounds, false);
  }
  Selection found = TermSearch(screen, likelihood, options, levels_only(data)).run(options.rounds, true);
  if (data.arms() <= 2 || options.max_factors == 1) return found;
  found.regression.directions =
      with_learned_directions(data, problem_at(data, likelihood, found.regression), found.regression);
  return TermSearch(screen, likelihood, options, found.regression).run(2 * kFinishingRounds, false);
}

}  // namespace

Regression levels_only(const Data& data) {
  Regression levels{plain_directions(data.arms()), Matrix::Zero(data.arms(), data.periods()), {{}}};
  for (Index arm = 1; arm < data.arms(); ++arm) levels.regressors.push_back({{}, own_direction(arm)});
  return levels;
}

WorkingProblem problem_at(const Data& data, const Likelihood& likelihood, const Regression& regression) {
  const Vector fitted = regression.values(data);
  return working_problem(likelihood, data,
                         sites_at(likelihood, data, 0, regression.with_baseline(data, fitted)), fitted,
                         2.0 * static_cast<double>(regression.regressors.size()));
}

Findings search_terms(const Data& data, const Likelihood& likelihood, const SearchOptions& options) {
  const Screen screen(data);
  std::vector<Selection> found(1 + options.rivals);
  // Rivals share the first search's directions, which with several arms it must learn first.
  const Index alone = data.arms() > 2 ? 1 : 0;
  const auto search = [&](Index i) {
    if (i == 0) return search_once(screen, likelihood, options);
    Regression start = levels_only(data);
    if (alone > 0) start.directions = found[0].regression.directions;
    const Data part = leave_out_third(data, i).sample(kMostRowsFromScratch);
    start = TermSearch(Screen(part), likelihood, options, start)
                .run(options.rounds - kFinishingRounds, true)
                .regression;
    // One round fits its terms to all the rows. More would only draw it towards the first search.
    return TermSearch(screen, likelihood, options, start).run(1, false);
  };
  if (alone > 0) found[0] = search(0);
  parallel_for(static_cast<Index>(found.size()) - alone,
               [&](Index i) { found[alone + i] = search(alone + i); });
  Findings findings{std::move(found[0]), {}};
  for (std::size_t i = 1; i < found.size(); ++i)
    findings.rivals.push_back(std::move(found[i].regression.regressors));
  return findings;
}

Regression search_amounts(const Data& data, const Vector& amounts, const SearchOptions& options) {
  const double unit = data.weight.dot(amounts) / data.weight.sum();
  const LikelihoodKind& kind = likelihood_named("nonnegative");
  const auto likelihood = kind.make(kind.learn({amounts / unit, {}, {}, data.weight, {}, data.arms()}));
  Data rows = Data::plain(data.x, amounts / unit, data.ends);
  rows.weight = data.weight;
  Regression found = search_terms(rows, *likelihood, options).regression;
  found.baseline.array() += std::log(unit);
  return found;
}

}  // namespace causalgp
