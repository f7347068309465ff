// SPDX-License-Identifier: GPL-3.0-or-later
// Choosing among candidate constellations.
#pragma once

#include "core/snr/fit/hypothesis.h"

namespace renyi::snr {

/// Simplest first, in an order that does not depend on the list's. A candidate that is another plus
/// a mean is listed with that one.
std::vector<Hypothesis> hypotheses_for(const std::vector<Constellation>& candidates);

/// The standard constellations that are none of the candidates, and no code rate of one.
std::vector<Constellation> rivals_of(const std::vector<Constellation>& candidates);

/// Rules out candidates by their radii. Code rates of one family differ in nothing else, so only
/// the best of them goes on, with a head start for the plain one.
void screen(std::vector<Hypothesis>& hypotheses, std::size_t samples);

/// Whether this model, given its own terms, could fit better than `best` does. `first` is the
/// model that the plain fits chose.
bool could_beat(const Model& model, const Fit& best, const Model& first);

/// Terms that hold a third of the signal's power could turn any points into any others.
bool is_credible(const Fit& fit);

/// One candidate's reading, and its penalised log likelihood.
struct Claim {
    Estimate reading;
    double evidence;
};

/// The standard error whose 95% interval about `best` covers those of the claims that are nearly as
/// likely as the likeliest.
double span_ties(const std::vector<Claim>& claims, const Estimate& best);

}  // namespace renyi::snr
