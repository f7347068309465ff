// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include <Eigen/Core>
#include <vector>

namespace renyi::snr {

/// A sector of the circle, as this many phases.
inline constexpr int phase_states = 32;

/// Each column is a stretch of time, and holds the log likelihood of each phase.
using PhaseScores = Eigen::Array<float, phase_states, Eigen::Dynamic>;

/// The likeliest walk through the phases, by Viterbi's algorithm, where a step of k states costs
/// `step_cost` k^2. Writes its unwrapped states, and returns its log likelihood.
float likeliest_path(const PhaseScores& scores, float step_cost, std::vector<int>& path);

}  // namespace renyi::snr
