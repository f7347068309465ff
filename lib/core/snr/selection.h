// SPDX-License-Identifier: GPL-3.0-or-later
// Choosing among candidate constellations.
#pragma once

#include "core/snr/hypothesis.h"

namespace renyi::snr {

std::vector<Hypothesis> hypotheses_for(const std::vector<Constellation>& candidates);

/// Rules out candidates by their radii. Code rates of one family differ in nothing else, so only
/// the best of them goes on, with a head start for the plain one.
void screen(std::vector<Hypothesis>& hypotheses, std::size_t samples);

/// The likeliest candidate. One that shows a carrier beats any that shows none, and a simpler one
/// wins a near tie.
std::size_t choose(const std::vector<Hypothesis>& hypotheses);

/// The standard error whose 95% interval covers those of the candidates that are nearly as likely.
double span_ties(const std::vector<Hypothesis>& hypotheses, const Hypothesis& best,
                 const SnrResult& result);

}  // namespace renyi::snr
