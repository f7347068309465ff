// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/plain.h"

#include <renyi/snr.h>

#include "core/snr/model/envelope.h"

namespace renyi::snr {
namespace {

constexpr int most_passes = 20;
/// 60 dB: far above the range, and far below what floats can resolve.
constexpr double least_noise = 1e-6;
/// The most that a step moves the SNR where decisions are not sure, as a log: 2 dB.
constexpr double longest_step = 0.46;

/// A step of the log gain this small leaves a tenth of a dB to go, even if nine bits in ten are
/// ones.
constexpr double settled_gain = 0.002;

bool fades(const Track& track) {
    return !track.gains.empty();
}

/// Scales the gains to a mean square of 1, and returns what it was.
double normalise_gains(std::vector<Track>& tracks) {
    double power = 0, samples = 0;
    for (const Track& track : tracks) {
        if (!track.found) continue;
        power += track.size * track.mean_square_gain();
        samples += track.size;
    }
    if (samples == 0 || power == samples) return 1;
    for (Track& track : tracks) {
        for (double& gain : track.gains) gain /= std::sqrt(power / samples);
        track.leak *= std::sqrt(power / samples);
    }
    return power / samples;
}

}  // namespace

PlainClimb::Pass PlainClimb::sum_over(const ScaledWindow& window, const std::vector<Track>& tracks,
                                      bool with_log, PlainFit& fit) {
    Pass pass;
    d_sums.clear();
    std::size_t pieces = 0;
    for (const Track& track : tracks) {
        if (!track.found) continue;
        fit.pieces.resize(std::max(fit.pieces.size(), pieces + track.phases.size()));
        const auto& sums = d_sums.emplace_back(simd::posterior_sums(
            window.span().part(track.begin, track.size), d_buffer.alignment(track, track.size),
            d_mixture, with_log, &fit.pieces[pieces]));
        pieces += track.phases.size();
        const Scores scores(sums);
        const double aside = window.aside(track.run());
        pass.gain_score += scores.gain;
        pass.noise_score += scores.noise;
        pass.samples += track.size - aside;
        pass.weight += sums.weight;
        pass.squared += sums.squared_error;
        pass.fourth += sums.fourth;
        if (with_log)
            pass.log_kernel += sums.log_kernel - aside * std::log(d_mixture.outlier_level);
    }
    return pass;
}

void PlainClimb::follow(std::vector<Track>& tracks, const Information& information, int symmetry,
                        Pass& pass, PlainFit& fit) {
    if (std::none_of(tracks.begin(), tracks.end(), fades)) {
        fit.fading = check_fading(fit.pieces, tracks[0].piece, information, fit.signal / fit.noise);
        for (Track& track : tracks) {
            if (acts(Check::fading, fit.fading)) track.gains.assign(track.phases.size(), 1);
        }
    }
    const simd::PieceSums* pieces = fit.pieces.data();
    auto sums = d_sums.begin();
    for (Track& track : tracks) {
        if (!track.found) continue;
        follow_dc(track, *sums++, information, d_mixture.scale, symmetry, pass);
        follow_phase(track, pieces, information, std::nullopt, pass);
        follow_gain(track, pieces, information, pass.gain_score / pass.weight, pass);
        pieces += track.phases.size();
    }
}

PlainFit PlainClimb::run(const LikelihoodModel& model, int symmetry, const ScaledWindow& window,
                         const Estimate& start, std::vector<Track>& tracks,
                         std::optional<double> to_beat) {
    PlainFit fit;
    const double share = 1 - std::norm(model.mean());
    for (Track& track : tracks) {
        if (track.has_leak || share > 1 - 1e-8) continue;
        track.leak = std::sqrt(start.signal) * model.mean();
        track.has_leak = true;
    }
    fit.signal = start.signal * share;
    fit.noise = start.noise;
    // The radii can't show an SNR above the top of their grid, so from there it may rise far.
    bool climbing = start.snr_db() > EnvelopeModel::grid.at(EnvelopeModel::grid.size - 2);
    for (int i = 0; i < most_passes && !fit.converged; ++i) {
        const double before_db = fit.snr_db();
        const Information information = model.information(before_db);
        const bool decisive = information.decisive();
        // Samples cleaner than assumed pull harder than the table says, and full steps would
        // overshoot.
        const Information stiff =
            climbing && !decisive ? model.information(before_db + 3) : information;
        model.prepare(fit.signal, fit.noise, d_mixture);
        Pass pass = sum_over(window, tracks, to_beat.has_value(), fit);
        fit.outliers = pass.samples - pass.weight;
        if (!(pass.weight > 0.5 * pass.samples)) {
            // The radii are blind to errors across the phase, so their noise can be far too little.
            constexpr double widening = 16;
            if (!(widening * fit.noise < fit.signal)) break;
            fit.noise *= widening;
            climbing = false;
            continue;
        }
        follow(tracks, stiff, symmetry, pass, fit);

        // Fitted parameters make the samples look cleaner than they are. Integrating them out
        // costs half the log of their information each, which grows with the SNR. A walk costs
        // less: the part of it that is left unfollowed offsets the noise that following it takes
        // up.
        const double walk_price = decisive ? pass.wander / 4 : 0;
        const double price =
            information.phase_growth * (pass.parameters - pass.wander) / 2 + walk_price;
        fit.noise_taken = walk_price / pass.weight;
        const double gain_score = (pass.gain_score - 2 * price) / pass.weight;
        // With sure decisions, the noise that this pass's corrections will remove is known
        // already, to first order: while they are under 2% of it.
        const double rise =
            pass.rise +
            (decisive ? pass.weight * gain_score * gain_score / information.gain / 2 : 0);
        const bool foreseen = decisive && pass.wander == 0 && rise < 0.02 * pass.weight;
        const double noise_score =
            (pass.noise_score - (foreseen ? rise : 0) + price + 0.5) / pass.weight;
        const double coupling = information.coupling;
        const double unexplained =
            information.snr * (1 + 4 * coupling + 4 * information.noise / information.gain);
        const double wanted = (noise_score - coupling * gain_score) / unexplained;
        // Where decisions are sure the step is exact, and need only keep the noise positive.
        const double limit = longest_step / (1 + 2 * std::abs(coupling));
        const double step =
            decisive ? std::clamp(wanted, -0.97, 3.0) : std::clamp(wanted, -limit, limit);
        const double log_gain = std::clamp(gain_score / stiff.gain - coupling * step, -0.3, 0.3);
        climbing = wanted < -limit;
        fit.log_likelihood = pass.log_kernel - pass.samples * std::log(fit.noise) + pass.rise +
                             pass.weight * (gain_score * log_gain + noise_score * step) / 2 -
                             price_per_parameter * pass.parameters;
        fit.signal *= std::exp(2 * log_gain) * normalise_gains(tracks);
        fit.noise = std::max(fit.noise * (1 + step), least_noise * fit.signal);
        fit.std_db = db_per_log / std::sqrt(pass.weight * model.information(fit.snr_db()).snr);
        fit.walk_doubt_db = db_per_log * information.phase_growth * pass.wander / (2 * pass.weight);
        fit.clarity = information.noise * pass.weight / pass.samples;
        fit.misfit_mean = pass.squared / pass.weight;
        fit.misfit_variance = std::abs(pass.fourth / pass.weight - std::pow(fit.misfit_mean, 2));

        // The tracks have settled once their next step would move the reading by a tenth of its
        // error. A term at the edge of significance can come and go for ever; the SNR settles
        // regardless.
        const double moved_db = std::abs(fit.snr_db() - before_db);
        const bool aligned = foreseen || rise < 0.1 * (std::sqrt(pass.samples) + pass.wander) ||
                             (i >= most_passes / 3 && moved_db < fit.std_db);
        // With unbalanced data, gain and DC stand in for each other and settle slowly.
        const bool creeping = std::abs(log_gain) > settled_gain &&
                              std::any_of(tracks.begin(), tracks.end(), [](auto& track) {
                                  return track.has_dc || track.has_leak;
                              });
        fit.converged = aligned && !(creeping && decisive) &&
                        moved_db < (decisive ? 1 : std::min(0.3, 0.7 * fit.std_db));
        constexpr double hopeless = 12;  // odds of 160,000 to 1, with three more such steps allowed
        const bool beaten =
            to_beat && moved_db < 1 && fit.log_likelihood + 3 * rise + hopeless < *to_beat;
        if (beaten || fit.snr_db() < min_snr_db) break;
    }
    fit.signal /= share;
    return fit;
}

}  // namespace renyi::snr
