// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/phase_path.h"

namespace renyi::snr {

float likeliest_path(const PhaseScores& scores, float step_cost, std::vector<int>& path) {
    constexpr int longest_step = 3;
    PhaseScores totals = scores;
    // The best total from which to step to a state, and that step.
    const auto arrival = [&](Eigen::Index time, int state) {
        std::pair<float, int> best{-HUGE_VALF, 0};
        for (int step = -longest_step; step <= longest_step; ++step) {
            const float total = totals((state - step) & (phase_states - 1), time - 1);
            if (total - step_cost * step * step > best.first)
                best = {total - step_cost * step * step, step};
        }
        return best;
    };
    for (Eigen::Index time = 1; time < scores.cols(); ++time) {
        for (int state = 0; state < phase_states; ++state)
            totals(state, time) += arrival(time, state).first;
    }
    path.resize(scores.cols());
    const float best = totals.rightCols<1>().maxCoeff(&path.back());
    for (Eigen::Index time = scores.cols() - 1; time > 0; --time) {
        path[time - 1] = path[time] - arrival(time, path[time]).second;
    }
    return best;
}

}  // namespace renyi::snr
