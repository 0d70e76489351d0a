#include "weights/weight_prior.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "kernels/index_curves.hpp"
#include "parallel.hpp"
#include "prior/prior.hpp"
#include "search/dictionary.hpp"
#include "weights/index_fit.hpp"
#include "weights/inducing.hpp"
#include "weights/offers.hpp"

namespace causalgp {
namespace {

// Cosines over the periods, of rising frequency.
Matrix period_shapes(Index periods) {
  constexpr double kPi = 3.141592653589793;
  return Matrix::NullaryExpr(periods, periods - 1, [&](Index p, Index k) {
    return std::cos(kPi * static_cast<double>(k + 1) * (static_cast<double>(p) + 0.5) /
                    static_cast<double>(periods));
  });
}

class PriorBuilder {
 public:
  PriorBuilder(const Data& data, const Likelihood& likelihood, const Plan& plan, const Draft& draft,
               const WeightRecipe& recipe)
      : data_(data),
        likelihood_(likelihood),
        plan_(plan),
        whole_(plan.whole()),
        draft_(draft),
        recipe_(recipe),
        found_(draft.findings.regression),
        shared_(Vector::Ones(data.arms())),
        columns_(draft.columns) {
    // The first arm is the baseline, so it has no effect of its own.
    for (Index d = own_direction(1); d < found_.directions.cols(); ++d)
      effects_.emplace_back(found_.directions.col(d));
  }

  WeightPrior build(const Options& options) {
    // A caller's optimiser runs on the fitting thread, which takes the first task.
    Induced induced;
    parallel_for(2, [&](Index task) {
      if (task == 0) {
        induced = induce_kernels(data_, likelihood_, whole_, draft_, columns_, options);
        return;
      }
      add_terms();
      if (whole_.has(Part::kAdditive) || whole_.has(Part::kEffect)) add_additive();
      if (whole_.has(Part::kPairs) && !draft_.pairs.empty()) add_pairs();
      if (whole_.has(Part::kIndex)) add_index();
    });
    for (const InducedKernel& kernel : induced.kernels) add_radial(kernel);
    const Matrix shapes = period_shapes(data_.periods());
    if (shapes.cols() > 0) add_timed(shapes.cols());
    prior_.basis = std::make_shared<Basis>(std::move(sources_), shapes, std::move(timed_));
    prior_.minimum = induced.tuned.minimum;
    prior_.noise = draft_.noise;
    set_start(shapes);
    for (const Structure& structure : plan_.structures) {
      WeightMember& member = prior_.members.emplace_back(take_offers(structure, offers_, families_));
      if (structure.has(Part::kTerms)) member.optimism += draft_.findings.optimism;
      if (structure.has(Part::kIndex)) member.optimism += prior::kIndexOptimism;
      if (std::any_of(structure.parts.begin(), structure.parts.end(), is_radial))
        member.optimism += induced.tuned.freedom;
    }
    return std::move(prior_);
  }

 private:
  static constexpr Index kMostRowsForWarps = 4000;

  Index add_family(StartedFamily family) {
    families_.push_back(std::move(family));
    return static_cast<Index>(families_.size()) - 1;
  }

  // Returns its first column.
  Index add_source(Source source) {
    const Index first = features_;
    features_ += feature_count(source);
    sources_.push_back(std::move(source));
    return first;
  }

  // Offers `size` consecutive columns along one direction.
  void offer(Offer group, Index column, Index size, const Vector& direction, Index stride = 0) {
    if (size == 0) return;
    group.start = static_cast<Index>(prior_.channels.size());
    group.size = size;
    offers_.push_back(group);
    for (Index j = 0; j < size; ++j) prior_.channels.push_back({column + j, direction, stride});
  }

  Index add_term(ScaledTerm term) {
    terms_.push_back(std::move(term));
    return static_cast<Index>(terms_.size()) - 1;
  }

  // A term that every arm has informed has the same bounds along any direction, but not one that acts in a
  // few.
  Index column_of(const Regressor& regressor) {
    const ScaledTerm term = bounded_term(data_, regressor.term, found_.directions.col(regressor.direction));
    const auto [place, fresh] = term_columns_.emplace(std::tuple(term.term, term.lowest, term.highest), 0);
    if (fresh) place->second = add_term(term);
    return place->second;
  }

  // The levels, the score's lines, the dictionary and the absences.
  void add_terms() {
    fixed_ = add_family(fixed_family());
    const Index constant = add_term({});
    offer({{}, fixed_, prior::kLevelSd}, constant, 1, shared_);
    for (Index arm = 1; arm < data_.arms(); ++arm)
      offer({{}, fixed_, prior::kLevelSd}, constant, 1, Vector::Unit(data_.arms(), arm));
    if (whole_.has(Part::kPropensity)) {
      for (Index c = draft_.covariates; c < data_.x.cols(); ++c)
        offer({Part::kPropensity, fixed_, prior::kScoreSd * draft_.noise}, add_term({{{c}}}), 1, shared_);
      for (std::size_t arm = 0; arm < recipe_.absences.size(); ++arm) {
        prior_.doubts.push_back(
            {static_cast<Index>(prior_.channels.size()), prior::kAbsenceSd * draft_.noise});
        prior_.channels.push_back(
            {add_term({recipe_.absences[arm]}), Vector::Unit(data_.arms(), static_cast<Index>(arm))});
      }
    }
    for (const Regressor& regressor : found_.regressors)
      found_columns_.push_back(regressor.term.empty() ? constant : column_of(regressor));
    if (whole_.has(Part::kTerms)) add_dictionary();
    add_source({make_kernel("bounded_terms", terms_settings(terms_))});
  }

  void add_dictionary() {
    constexpr Index kProducts = 100;  // Of two columns, to consider beside the search's terms.
    std::vector<Regressor> extra = likeliest_products(data_, draft_.problem, columns_, kProducts);
    extra.insert(extra.end(), recipe_.suspects.begin(), recipe_.suspects.end());
    const std::vector<Regressor> dictionary =
        dictionary_of(draft_.findings, extra, draft_.rows > data_.rows());
    const auto width = static_cast<double>(draft_.covariates);
    const auto listed =
        static_cast<double>(std::count_if(dictionary.begin(), dictionary.end(), is_plain_product));
    const Index products = add_family(counted_family(width * (width + 1) / 2, listed));
    costed_ = add_family(costed_family());
    for (const Regressor& regressor : dictionary) {
      Offer group{Part::kTerms, products, draft_.signal};
      if (!is_plain_product(regressor))
        std::tie(group.family, group.cost) = std::pair(costed_, regressor.cost - prior::kSlabCredit);
      // Chains start with every search's terms on, and each prunes them in its own way.
      const auto is_among = [&](const std::vector<Regressor>& chosen) {
        return std::any_of(chosen.begin(), chosen.end(),
                           [&](const Regressor& r) { return r.is_same(regressor); });
      };
      const auto& rivals = draft_.findings.rivals;
      group.starts_on = is_among(found_.regressors) || std::any_of(rivals.begin(), rivals.end(), is_among);
      offer(group, column_of(regressor), 1, found_.directions.col(regressor.direction));
    }
  }

  // A line and its waves are scaled apart, since most columns need only the line.
  void add_additive() {
    constexpr Index kEffectChannels = 400;  // Over all the directions, roughly.
    constexpr Index kFewestEffectWaves = 2;
    constexpr Index kMostEffectWaves = 8;
    std::vector<Index> seen = columns_;
    for (Index c = draft_.covariates; whole_.has(Part::kPropensity) && c < data_.x.cols(); ++c)
      seen.push_back(c);
    const auto kernel =
        make_kernel("additive", additive_settings(Matrix(data_.x(data_.sample_rows(kMostRowsForWarps), seen)),
                                                  waves_for(draft_.rows), 1, 1));
    Index column = add_source({kernel, seen});
    // A column that survived screening keeps the prior that it had among all of them.
    const double each = 1 / std::sqrt(static_cast<double>(draft_.covariates));
    const auto offer_column = [&](Offer line, Index bends, Index waves, const Vector& direction) {
      offer(line, column, 1, direction);
      line.family = bends;
      line.reference *= prior::kBendShare;
      offer(line, column + 1, waves, direction);
    };
    const auto two_families = [&](double tail) {
      add_family(graded_family(tail, prior::kFamilySd));
      return add_family(graded_family(tail, prior::kFamilySd)) - 1;
    };
    const Index shared = two_families(prior::kSharedTail);
    std::vector<Index> by_effect;
    while (by_effect.size() < effects_.size()) by_effect.push_back(two_families(prior::kEffectTail));
    const Index allowance = kEffectChannels / std::max<Index>(static_cast<Index>(effects_.size()), 1);
    const Index effect_waves = std::clamp((allowance / static_cast<Index>(columns_.size())) - 1,
                                          kFewestEffectWaves, kMostEffectWaves);
    for (Index c = 0, spent = 0; c < static_cast<Index>(seen.size()); ++c) {
      const Index waves = additive_waves(*kernel, c);
      if (seen[c] >= draft_.covariates) {
        offer({Part::kPropensity, add_family(graded_family(prior::kSharedTail, 0)),
               prior::kScoreBendSd * draft_.noise},
              column + 1, waves, shared_);
      } else {
        lines_.push_back(column);
        if (whole_.has(Part::kAdditive))
          offer_column({Part::kAdditive, shared, each * prior::kAdditiveSd * draft_.signal, true}, shared + 1,
                       waves, shared_);
        for (std::size_t d = 0; d < effects_.size() && whole_.has(Part::kEffect) && spent < allowance; ++d)
          offer_column({Part::kEffect, by_effect[d], each * prior::kEffectSd * draft_.missable},
                       by_effect[d] + 1, std::min(waves, effect_waves), effects_[d]);
        spent += 1 + std::min(waves, effect_waves);
      }
      column += 1 + waves;
    }
  }

  void add_pairs() {
    const auto kernel = make_kernel(
        "wave_pairs",
        wave_pairs_settings(Matrix(data_.x(data_.sample_rows(kMostRowsForWarps), Eigen::indexing::all)),
                            draft_.pairs, 1));
    const Index first = add_source({kernel});
    const Index shared = add_family(graded_family(prior::kSharedTail, 0));
    const Index effect = add_family(graded_family(prior::kEffectTail, 0));
    const Index* const pair = kernel->feature_groups();
    for (Index start = 0, end = 0; start < features_ - first; start = end) {
      while (end < features_ - first && pair[end] == pair[start]) ++end;
      offer({Part::kPairs, shared, prior::kPairSd * draft_.noise}, first + start, end - start, shared_);
      // With several arms, only along the last and most widely shared direction.
      if (whole_.has(Part::kEffect))
        offer({Part::kPairs, effect, prior::kPairEffectSd * draft_.missable}, first + start, end - start,
              effects_.back());
    }
  }

  // The direction's entries are switches about 0, but for the greatest, which sets its size.
  void add_index() {
    const IndexFit fit = fit_index(data_, likelihood_, draft_, columns_);
    const Index first = add_source(
        {make_kernel("index_curves", index_curves_settings(fit.direction, fit.length, fit.coefficients)),
         fit.columns});
    const Index graded = add_family(graded_family(prior::kSharedTail, 0));
    const auto offer_curve = [&](double unit, double amplitude, const Vector& direction) {
      offer({Part::kIndex, graded, unit, false, 0, 0, draft_.signal}, first, 1, direction);
      offer({Part::kIndex, graded, fit.length * unit, false, 0, 0, amplitude}, first + 1, kIndexCurves - 1,
            direction);
    };
    offer_curve(prior::kIndexSd * draft_.signal, fit.amplitudes.minCoeff(), shared_);
    for (Index arm = 0; arm < data_.arms(); ++arm)
      offer_curve(prior::kIndexEffectSd * draft_.missable, fit.amplitudes[arm],
                  Vector::Unit(data_.arms(), arm));
    const Index d = fit.direction.size();
    const Index entries =
        add_family(counted_family(static_cast<double>(draft_.covariates - 1), static_cast<double>(d - 1)));
    for (Index c = 1; c < d; ++c)
      offer({Part::kIndex, entries, std::abs(fit.direction[0]), false, 0, -fit.direction[c]},
            first + kIndexCurves + c, 1, shared_, d);
  }

  // The tuned coupling is split into what the arms share with the first, and what is the others' own.
  void add_radial(const InducedKernel& kernel) {
    constexpr Index kFewestPoints = 16;
    const Index first = add_source(kernel.source);
    const Index points = kernel.source.points.rows();
    const Index graded = add_family(graded_family(prior::kSharedTail, 0));
    const auto offer_along = [&](double reference, Index size, const Vector& direction) {
      prior_.leaders.push_back({static_cast<Index>(prior_.channels.size()), sources_.size() - 1});
      offer({kernel.part, graded, reference}, first, size, direction);
    };
    const PairMatrix& coupling = kernel.coupling;
    double own = coupling(1, 1);
    if (coupling(0, 0) > 0) {
      Vector direction = shared_ * coupling(0, 1) / coupling(0, 0);
      direction[0] = 1;
      offer_along(std::sqrt(coupling(0, 0)), points, direction);
      own -= coupling(0, 1) * coupling(0, 1) / coupling(0, 0);
    }
    if (own <= 1e-12 * coupling(1, 1)) return;
    const Index each =
        std::min(points, std::max(kFewestPoints, points / static_cast<Index>(effects_.size())));
    for (const Vector& direction : effects_) offer_along(std::sqrt(own), each, direction);
  }

  // Each arm's hazard may take any course, and the leading columns and terms may fade or grow along it.
  void add_timed(Index shapes) {
    constexpr std::size_t kMostTimed = 12;
    const auto add_column = [&](Index feature, Index shape) {
      timed_.push_back({feature, shape});
      return features_ + static_cast<Index>(timed_.size()) - 1;
    };
    for (Index k = 0; k < shapes; ++k) add_column(0, k);
    offer({{}, fixed_, prior::kPeriodSd}, features_, shapes, shared_);
    const Index courses = add_family(graded_family(prior::kSharedTail, 0));
    for (const Vector& direction : effects_) {
      offer({{}, courses, prior::kTimedSd}, features_, shapes, direction);
      for (Index k = 0; k < shapes; ++k)
        prior_.channels[offers_.back().start + k].direction /= static_cast<double>(k + 1);
    }
    const double each = prior::kTimedSd / std::sqrt(static_cast<double>(draft_.covariates));
    const Index shared = add_family(graded_family(prior::kSharedTail, prior::kFamilySd));
    const Index effect = add_family(graded_family(prior::kEffectTail, prior::kFamilySd));
    for (std::size_t c = 0; c < std::min(lines_.size(), kMostTimed); ++c) {
      const Index column = add_column(lines_[c], 0);
      offer({Part::kAdditive, shared, each}, column, 1, shared_);
      for (const Vector& direction : effects_) offer({Part::kEffect, effect, each}, column, 1, direction);
    }
    for (std::size_t r = data_.arms();
         r < std::min(found_.regressors.size(), data_.arms() + kMostTimed) && whole_.has(Part::kTerms); ++r) {
      offer({Part::kTerms, costed_, draft_.signal, false, prior::kTimedCost, 0, 0, false},
            add_column(found_columns_[r], 0), 1, found_.directions.col(found_.regressors[r].direction));
    }
  }

  void set_start(const Matrix& shapes) {
    prior_.start.setZero(prior_.basis->width(), data_.arms());
    for (std::size_t r = 0; r < found_.regressors.size(); ++r) {
      const Regressor& regressor = found_.regressors[r];
      prior_.start.row(found_columns_[r]) += regressor.coefficient / terms_[found_columns_[r]].scale *
                                             found_.directions.col(regressor.direction).transpose();
    }
    prior_.start.row(0) += found_.baseline.rowwise().mean().transpose();
    prior_.start.middleRows(features_, shapes.cols()) =
        2 / static_cast<double>(shapes.rows()) * found_.baseline.lazyProduct(shapes).transpose();
  }

  const Data& data_;
  const Likelihood& likelihood_;
  const Plan& plan_;
  Structure whole_;
  const Draft& draft_;
  const WeightRecipe& recipe_;
  const Regression& found_;
  Vector shared_;
  std::vector<Vector> effects_;
  const std::vector<Index>& columns_;

  WeightPrior prior_;
  std::vector<Source> sources_;
  Index features_ = 0;
  std::vector<TimedFeature> timed_;
  std::vector<ScaledTerm> terms_;
  std::map<std::tuple<Term, double, double>, Index> term_columns_;
  std::vector<Index> found_columns_;  // Of the draft's regressors.
  std::vector<Index> lines_;          // Of the additive kernel.
  std::vector<StartedFamily> families_;
  Index fixed_ = 0;
  Index costed_ = 0;
  std::vector<Offer> offers_;
};

}  // namespace

WeightPrior make_weight_prior(const Data& data, const Likelihood& likelihood, const Plan& plan,
                              const Draft& draft, const WeightRecipe& recipe, const Options& options) {
  return PriorBuilder(data, likelihood, plan, draft, recipe).build(options);
}

}  // namespace causalgp
