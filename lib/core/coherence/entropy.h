// SPDX-License-Identifier: GPL-3.0-or-later
// The estimators of de Cabrera's thesis (UPC, 2023), sections 5.2 and 5.3.
#pragma once

#include "core/coherence/channels.h"

namespace renyi::coherence {

/// Replaces the powers and the MSC of a weighted estimate of one or two channels with those of
/// (5.28) and (5.84). The phase stays, since the information potential has none. Returns (5.84)
/// before it is limited to [0, 1], or minus infinity without two live channels.
double apply_entropy_estimates(const Channels& channels, CovarianceEstimate& estimate);

/// The chance that (5.84) reads at least `msc` on `n` samples of independent white Gaussian noise.
/// The first call for a length simulates that noise, which takes up to a second.
double entropy_pvalue(double msc, std::size_t n, bool real);

}  // namespace renyi::coherence
