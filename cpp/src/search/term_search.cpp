#include "search/term_search.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "normal.hpp"
#include "parallel.hpp"
#include "search/screening.hpp"

namespace causalgp {
namespace {

// A step narrower than this is a threshold, blurred by the doubt about where it lies. A wider one is a ramp.
constexpr double kReach = 0.3;

bool is_threshold(const Factor& factor) { return factor.is_step() && factor.width <= kReach; }

Term without_factor(Term term, std::size_t position) {
  term.erase(term.begin() + static_cast<Index>(position));
  return term;
}

// Each round reweights the rows, proposes terms, selects among them and moves the thresholds.
class TermSearch {
 public:
  TermSearch(const Observations& data, const SearchOptions& options, Selection start)
      : data_(data), options_(options), screen_(data, options.columns), selection_(std::move(start)) {}

  Selection run(int rounds, bool from_scratch) {
    for (int round = 0, quiet = 0; round < rounds && (quiet < 2 || round < 5); ++round) {
      const std::size_t before = regression().size();
      reweight();
      if (round > 0 || !from_scratch) refine_thresholds();
      const bool all_pairs = round == (from_scratch ? 2 : 0) || round == 4;
      std::set<Term> pool = neighbours(std::array{0.25, 0.08, 0.03}[round % 3]);
      const Vector residual = problem_.target - fitted_;
      for (Term& term : screen_.propose(parents(all_pairs), residual, problem_.weight))
        pool.insert(std::move(term));
      const std::vector<Term> terms(pool.begin(), pool.end());
      selection_ = select_terms(data_, problem_, terms, costs(terms), regression());
      quiet = regression().size() == before ? quiet + 1 : 0;
    }
    return selection_;
  }

 private:
  Regression& regression() { return selection_.regression; }

  // Fisher scoring for a binary outcome. Otherwise a variance per arm, and Huber's weights against outliers.
  void reweight() {
    fitted_ = fitted_values(regression(), data_.x, data_.controls);
    problem_ = {data_.y, Vector(data_.rows())};
    if (options_.binary) {
      for (Index i = 0; i < data_.rows(); ++i) {
        const double latent = std::clamp(fitted_[i], -3.0, 3.0);
        const double risk = normal_cdf(latent);
        const double slope = normal_pdf(latent);
        problem_.target[i] = fitted_[i] + ((data_.y[i] - risk) / slope);
        problem_.weight[i] = slope * slope / (risk * (1 - risk));
      }
      return;
    }
    constexpr double kPooledRows = 20;
    const Vector size = (data_.y - fitted_).cwiseAbs();
    const auto n = static_cast<double>(data_.rows());
    const double inflation = n / std::max(1.0, n - (2.0 * static_cast<double>(regression().size())));
    for (int arm = 0; arm < 2; ++arm) {
      const auto own = size.segment(data_.start(arm), data_.count(arm));
      const double variance =
          1e-5 + (inflation * (own.squaredNorm() + (kPooledRows * size.squaredNorm() / n)) /
                  (static_cast<double>(own.size()) + kPooledRows));
      problem_.weight.segment(data_.start(arm), own.size()) =
          (2.5 * std::sqrt(variance) / own.array().max(1e-100)).min(1.0) / variance;
    }
  }

  std::set<Term> current_terms() {
    std::set<Term> terms;
    for (const Regressor& regressor : regression()) terms.insert(regressor.term);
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
    for (Index c = 0; all_pairs && options_.columns <= kMostColumnsForPairs && c < options_.columns; ++c) {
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
    const double new_column = std::log(static_cast<double>(options_.choices));
    const double used_column =
        std::min(new_column, std::log(static_cast<double>(column_uses.size()) + 1) + 0.3);
    const double base =
        (options_.binary ? 3 : 1.5) + (std::log(std::max(static_cast<double>(data_.rows()) / 1000, 1.0)) / 2);
    constexpr double kPerKnot = 1.5;
    constexpr double kPerFactor = 1;
    constexpr double kPerWidth = 0.5;
    Vector result = Vector::Constant(static_cast<Index>(terms.size()), base - kPerFactor);
    for (Index j = 0; j < result.size(); ++j) {
      const auto own = static_cast<int>(current.count(terms[j]));
      count(terms[j], -own);
      for (const Factor& factor : terms[j]) {
        result[j] += kPerFactor + (column_uses[factor.column] > 0 ? used_column : new_column);
        if (factor.shape == Factor::Shape::kLine || screen_.is_binary(factor.column)) continue;
        result[j] += knot_uses[{factor.column, factor.knot}] > 0 ? kPerKnot / 3 : kPerKnot;
        if (factor.width > kReach) result[j] += kPerWidth;
      }
      count(terms[j], own);
    }
    return result;
  }

  void refine_thresholds() {
    std::set<std::pair<Index, double>> thresholds;
    for (const Regressor& regressor : regression()) {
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
    const Observations near = data_.take(rows);
    const auto moved_to = [&](double place, double width = 0) {
      Regression moved = regression();
      for (Regressor& regressor : moved) {
        for (Factor& factor : regressor.term) {
          if (is_threshold(factor) && factor.column == column && factor.knot == knot)
            factor = {column, factor.shape, place, width};
        }
        std::sort(regressor.term.begin(), regressor.term.end());
      }
      return moved;
    };
    const Vector above = fitted_values(moved_to(knot - kReach), near.x, near.controls);
    const Vector below = fitted_values(moved_to(knot + kReach), near.x, near.controls);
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
    fitted_(rows) = fitted_values(regression(), near.x, near.controls);
  }

  const Observations& data_;
  const SearchOptions& options_;
  Screen screen_;
  Selection selection_;
  WorkingProblem problem_;
  Vector fitted_;
};

// Two thirds of the rows, a different two for each `part`.
Observations leave_out_third(const Observations& data, Index part) {
  std::vector<Index> rows;
  for (Index i = 0; i < data.rows(); ++i) {
    if ((i / (1 + (part / 3))) % 3 != part % 3) rows.push_back(i);
  }
  return data.take(rows);
}

Selection search_once(const Observations& data, const SearchOptions& options) {
  constexpr Index kMostRowsFromScratch = 12000;
  if (data.rows() <= kMostRowsFromScratch) {
    const double level =
        options.binary ? normal_quantile(std::clamp(data.y.mean(), 1e-3, 1 - 1e-3)) : data.y.mean();
    const Selection constants{{{{}, Arms::kBoth, level}, {{}, Arms::kTreated, 0}}};
    return TermSearch(data, options, constants).run(12, true);
  }
  // The strong terms show in a quarter of the rows, which leaves a few rounds for all of them.
  std::vector<Index> quarter;
  for (Index i = 0; i < data.rows(); i += 4) quarter.push_back(i);
  return TermSearch(data, options, search_once(data.take(quarter), options)).run(3, false);
}

}  // namespace

Selection search_terms(const Observations& data, const SearchOptions& options) {
  std::vector<Selection> found(1 + options.rivals);
  parallel_for(static_cast<Index>(found.size()), [&](Index i) {
    found[i] = i == 0
                   ? search_once(data, options)
                   : TermSearch(data, options, search_once(leave_out_third(data, i), options)).run(4, false);
  });
  std::set<std::pair<Term, Arms>> seen;
  const auto is_new = [&](const Regressor& regressor) {
    return seen.emplace(regressor.term, regressor.arms).second;
  };
  Selection result{found[0].regression};
  result.optimism = found[0].optimism;
  for (const Selection& one : found) {
    for (const Regressor& regressor : one.regression) {
      if (is_new(regressor) && &one != found.data()) result.rivals.push_back(regressor);
    }
  }
  std::copy_if(found[0].runners_up.begin(), found[0].runners_up.end(), std::back_inserter(result.runners_up),
               is_new);
  return result;
}

}  // namespace causalgp
