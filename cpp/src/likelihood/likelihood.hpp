// How outcomes depend on the latent values. To add one, see docs/architecture.md.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "causalgp/model.hpp"
#include "data/data.hpp"
#include "likelihood/functional.hpp"

namespace causalgp {

// Outcomes in the caller's units. `event` and `exposure` are empty if they were not given.
struct Responses {
  Vector y;
  Vector event;
  Vector exposure;
  Vector weight;
  Vector arm;  // In the model's order.
  Index arms;

  double mean_of(const Vector& values) const { return weight.dot(values) / weight.sum(); }
};

// A cell's log density at a latent value, its slope there and its expected curvature. The Gaussian
// observation with the same two, its site, is latent + slope / precision.
struct Site {
  double log_density;
  double slope;
  double precision;
};

class Likelihood;

// A line of the catalogue.
struct LikelihoodKind {
  enum class Suit { kRefused, kUnlikely, kPossible, kCertain };

  const char* name;     // Saved models hold it.
  const char* outcome;  // What callers know it as.
  const char* needs;    // Completes "outcome '...' needs".
  Suit (*suits)(const Responses&);
  Vector (*learn)(const Responses&);  // The settings.
  std::shared_ptr<const Likelihood> (*make)(Vector settings);
};

// Immutable, and defined by its kind and settings. Densities are at a dispersion of 1.
class Likelihood {
 public:
  Likelihood(const LikelihoodKind& kind, const Link& link, Vector settings, Index least_settings)
      : kind_(kind), link_(link), settings_(std::move(settings)) {
    if (settings_.size() < least_settings) throw InputError("the settings of a likelihood are malformed");
  }
  virtual ~Likelihood() = default;

  const LikelihoodKind& kind() const { return kind_; }
  const Link& link() const { return link_; }
  const Vector& settings() const { return settings_; }

  virtual Site site(double y, double exposure, double latent) const = 0;

  // The latent value about which an arm's prior is centred.
  virtual double offset(Index arm) const = 0;

  // No expected outcome is put above this latent value.
  virtual double highest_latent() const { return HUGE_VAL; }

  // Whether each arm has a dispersion to be learned.
  virtual bool is_dispersed() const { return false; }

  // Whether the sites are the same at every latent value.
  virtual bool is_gaussian() const { return false; }

  // Sets `y` and `exposure`, in the model's units.
  virtual void fill_cells(const Responses& responses, Data& data) const;

  // The clock time that each period spans; empty for an outcome that is not censored.
  virtual Vector period_lengths() const { return {}; }
  Index periods() const { return std::max<Index>(period_lengths().size(), 1); }

  // Throws if the question does not suit the outcome.
  virtual std::unique_ptr<Functional> functional(const Model::Question& question) const;

  // The settings, improved by a draft's expected outcomes, which are in the caller's units.
  virtual Vector refined(const Data& /*data*/, const Vector& /*means*/) const { return settings_; }

  // The log density of the caller's outcomes about such a draft, by which possible kinds are compared.
  virtual double log_predictive(const Data& /*data*/, const Vector& /*means*/) const { return 0; }

 protected:
  // The caller's outcome is this times the model's, and the same for the exposure.
  virtual double outcome_unit() const { return 1; }
  virtual double exposure_unit() const { return 1; }

 private:
  const LikelihoodKind& kind_;
  const Link& link_;
  Vector settings_;
};

template <typename Own>
std::shared_ptr<const Likelihood> make_as(Vector settings) {
  return std::make_shared<Own>(std::move(settings));
}

// The sites of consecutive rows, rows x periods, each multiplied by its row's weight over its noise.
struct Sites {
  Matrix slope;
  Matrix precision;
  Vector log_density;  // Of each row.
};

// `latent` leaves out the offset, and has a row for each of the rows from `start` on.
Sites sites_at(const Likelihood& likelihood, const Data& data, Index start, const MatrixView& latent);

// The kinds that `outcome` allows for these responses: one, unless it is "auto" and they must be compared by
// fit, in which case the plainest is first. Throws if there is none.
std::vector<const LikelihoodKind*> likelihood_kinds(const std::string& outcome, const Responses& responses);

const LikelihoodKind& likelihood_named(const std::string& name);

}  // namespace causalgp
