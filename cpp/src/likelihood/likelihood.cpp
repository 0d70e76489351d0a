#include "likelihood/likelihood.hpp"

namespace causalgp {

void Likelihood::fill_cells(const Responses& responses, Data& data) const {
  data.y = responses.y / outcome_unit();
  data.exposure = responses.exposure / exposure_unit();
  if (responses.exposure.size() == 0) data.exposure.setOnes(responses.y.size(), 1);
}

std::unique_ptr<Functional> Likelihood::functional(const Model::Question& question) const {
  if (question.horizon >= 0) throw InputError("a horizon needs a censored outcome, fitted with events");
  return std::make_unique<Functional>(link_, outcome_unit() / exposure_unit(), highest_latent());
}

Sites sites_at(const Likelihood& likelihood, const Data& data, Index start, const MatrixView& latent) {
  Sites sites{Matrix::Zero(latent.rows(), latent.cols()), Matrix::Zero(latent.rows(), latent.cols()),
              Vector::Zero(latent.rows())};
  for (Index period = 0; period < latent.cols(); ++period) {
    for (Index i = 0, row = start; i < latent.rows(); ++i, ++row) {
      if (data.exposure(row, period) == 0) continue;
      const Site site = likelihood.site(data.y(row, period), data.exposure(row, period),
                                        data.offset[row] + latent(i, period));
      const double power = data.weight[row] / data.noise[row];
      sites.slope(i, period) = power * site.slope;
      sites.precision(i, period) = power * site.precision;
      sites.log_density[i] += power * site.log_density;
    }
  }
  return sites;
}

}  // namespace causalgp
