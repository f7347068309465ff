// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/relock.h"

namespace renyi::snr {
namespace {

constexpr double dense_collision = 1.0 / 100;
/// Symbols on the wrong points leave an error of more than this share of the squared spacing.
constexpr double least_false_error = 1.0 / 60;

double median(std::vector<double> values) {
    const auto middle = values.begin() + values.size() / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

/// Replaces the phases by the straight line that most of them lie on.
void straighten(Track& track) {
    std::vector<double>& phases = track.phases;
    const std::size_t apart = phases.size() / 8 + 1;
    if (phases.size() <= apart) return;
    std::vector<double> rises(phases.size() - apart);
    for (std::size_t b = 0; b < rises.size(); ++b) rises[b] = phases[b + apart] - phases[b];
    const double slope = median(rises) / apart;
    for (std::size_t b = 0; b < phases.size(); ++b) phases[b] -= slope * b;
    const double start = median(phases);
    for (std::size_t b = 0; b < phases.size(); ++b) phases[b] = start + slope * b;
}

/// Whether the phase walks and some parts fit worse, as where the walk has strayed a place off.
bool strays(const PlainFit& fit) {
    if (fit.walk_doubt_db == 0) return false;
    std::vector<float> misfits;
    for (const auto& piece : fit.pieces) misfits.push_back(piece.misfit);
    return Finding{variation_of(misfits).log_p}.significant();
}

}  // namespace

void relock(PlainClimb& climb, const ScaledWindow& window, const Track& first, bool carrier_locked,
            Hypothesis& hypothesis) {
    const Model& model = *hypothesis.model;
    PlainFit& best = *hypothesis.plain;
    const auto is_sure = [&] {
        return best.noise < least_false_error * model.spacing() * best.signal;
    };
    const bool is_short = first.size == window.span().size;
    if (model.collision() > dense_collision || is_sure() || !(is_short || strays(best))) return;

    const auto run = [&](const Estimate& start, std::vector<Track>& tracks, double to_beat) {
        return climb.run(model.likelihood(), hypothesis.symmetry(), window, start, tracks, to_beat);
    };
    best = run(Estimate(best), hypothesis.tracks, -HUGE_VAL);
    const auto try_from = [&](std::vector<Track> tracks) {
        const double noise = model.spacing() / 12;  // the points then just begin to merge
        PlainFit fit = run({1 - noise, noise, 0}, tracks, best.log_likelihood);
        // So many starts find a slightly better fit by chance alone.
        if (!(fit.log_likelihood > best.log_likelihood + price_per_parameter)) return;
        best = std::move(fit);
        hypothesis.tracks = std::move(tracks);
    };
    if (!is_short) {
        std::vector<Track> tracks = hypothesis.tracks;
        std::for_each(tracks.begin(), tracks.end(), straighten);
        try_from(std::move(tracks));
        return;
    }
    // The fourth power of square QAM gives the phase to about this many radians.
    const double step = 0.35 / std::sqrt(first.size);
    const int most_slope = carrier_locked ? 0 : 3;
    for (int slope = -most_slope; slope <= most_slope && !is_sure(); ++slope) {
        for (int turn = -2; turn <= 2; ++turn) {
            Track track = first;
            track.frequency += slope * 1.5 * step / (M_PI * first.size);
            for (double& phase : track.phases) phase += (turn - 1.5 * slope) * step;
            try_from({track});
        }
    }
}

}  // namespace renyi::snr
