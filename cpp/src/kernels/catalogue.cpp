// Every kernel by name. Saved models hold these names, so one may be added but never changed.
#include <utility>

#include "kernels/features.hpp"
#include "kernels/index_curves.hpp"
#include "kernels/radial.hpp"
#include "kernels/wave_pairs.hpp"

namespace causalgp {

std::shared_ptr<const Kernel> make_kernel(const std::string& name, Matrix settings) {
  if (name == "rbf") return make_ard_kernel(name, Profile::kRbf, settings);
  if (name == "matern32") return make_ard_kernel(name, Profile::kMatern32, settings);
  if (name == "matern52") return make_ard_kernel(name, Profile::kMatern52, settings);
  if (name == "index") return make_index_kernel(name, std::move(settings));
  if (name == "additive") return make_additive_kernel(name, std::move(settings));
  if (name == "wave_pairs") return make_wave_pairs(name, std::move(settings));
  if (name == "index_curves") return make_index_curves(name, std::move(settings));
  if (name == "terms" || name == "bounded_terms") return make_terms_kernel(name, std::move(settings));
  throw InputError("there is no kernel named '" + name + "'");
}

}  // namespace causalgp
