// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/planes.h"

namespace renyi::coherence {

/// The delay of `b` behind `a`, within +-reach, at which they correlate most. 0 if one is silent.
/// `reach` is at most n / 2.
std::int64_t best_delay(Plane a, Plane b, std::size_t n, std::size_t reach);

/// The p-value of the best of 2 reach + 1 delays.
///
/// `pvalue` is that of the best delay alone, whose statistic is `deviations` standard deviations
/// out, and `neighbours` is the correlation between the statistics of adjacent delays.
double pvalue_after_search(double pvalue, double deviations, double neighbours, std::size_t reach);

}  // namespace renyi::coherence
