// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/refine.h"

#include <numeric>

#include "core/snr/phase_fit.h"

namespace renyi::snr {

Refined Refiner::run(const LikelihoodModel& model, int symmetry, simd::Span x,
                     const Estimate& start, std::vector<Track>& tracks,
                     std::optional<double> to_beat) {
    constexpr int most_passes = 20;
    constexpr double least_noise = 1e-6;
    Refined fit;
    const double share = 1 - std::norm(model.mean());
    for (Track& track : tracks) {
        if (track.has_leak || share > 1 - 1e-8) continue;
        track.leak = std::sqrt(start.signal) * model.mean();
        track.has_leak = true;
    }
    fit.signal = start.signal * share;
    fit.noise = start.noise;
    bool climbing = start.snr_db() > 23;
    for (int i = 0; i < most_passes && !fit.converged; ++i) {
        const double before_db = fit.snr_db();
        const Information information = model.information(before_db);
        // Samples cleaner than assumed pull harder than the table says, and full steps would
        // overshoot.
        const Information stiff =
            climbing && !information.decisive() ? model.information(before_db + 3) : information;
        model.prepare(fit.signal, fit.noise, d_mixture);
        Pass pass;
        d_headers.clear();
        for (Track& track : tracks) {
            if (!track.found) continue;
            d_pieces.resize(track.phases.size());
            const simd::Alignment alignment{d_rotation.of(track), track.steady(), track.dc,
                                            track.leak};
            const auto sums = simd::posterior_sums(x.part(track.begin, track.size), alignment,
                                                   d_mixture, to_beat.has_value(), d_pieces.data());
            const Scores scores(sums);
            pass.gain_score += scores.gain;
            pass.noise_score += scores.noise;
            pass.samples += track.size;
            pass.weight += sums.weight;
            pass.squared += sums.squared_error;
            pass.fourth += sums.fourth;

            pass.log_kernel += sums.log_kernel;
            if (model.radial_variance() > 0.01 && share > 0.99)
                find_headers(x, track, sums,
                             fit.noise / 2 + 0.35 * model.radial_variance() * fit.signal);
            update_dc(track, sums, stiff, symmetry, pass);
            update_phase(track, stiff.phase, pass);
        }
        if (pass.weight < 0.5 * pass.samples) break;

        // Fitted parameters make the samples look cleaner than they are. Integrating them out
        // costs half the log of their information each, which grows with the SNR. A walk costs
        // less: the part of it that is left unfollowed offsets the noise that following it takes
        // up.
        const double walk_price = information.decisive() ? pass.wander / 4 : 0;
        const double price =
            information.phase_growth * (pass.parameters - pass.wander) / 2 + walk_price;
        fit.noise_taken = walk_price / pass.weight;
        const double gain_score = (pass.gain_score - 2 * price) / pass.weight;
        // With sure decisions, the noise that this pass's corrections will remove is known already.
        const double rise =
            pass.rise + (information.decisive()
                             ? pass.weight * gain_score * gain_score / information.gain / 2
                             : 0);
        const bool foreseen =
            information.decisive() && pass.wander == 0 && rise < 0.02 * pass.weight;
        const double noise_score =
            (pass.noise_score - (foreseen ? rise : 0) + price + 0.5) / pass.weight;
        const double coupling = information.coupling;
        const double unexplained =
            information.snr * (1 + 4 * coupling + 4 * information.noise / information.gain);
        const double wanted = (noise_score - coupling * gain_score) / unexplained;
        // Where decisions are sure the step is exact; elsewhere the SNR moves by 2 dB at most.
        const double limit = 0.46 / (1 + 2 * std::abs(coupling));
        const double step = information.decisive() ? std::clamp(wanted, -0.97, 3.0)
                                                   : std::clamp(wanted, -limit, limit);
        const double log_gain = std::clamp(gain_score / stiff.gain - coupling * step, -0.3, 0.3);
        climbing = wanted < -limit;
        fit.log_likelihood = pass.log_kernel - pass.samples * std::log(fit.noise) + pass.rise +
                             pass.weight * (gain_score * log_gain + noise_score * step) / 2 -
                             2 * pass.parameters;
        fit.signal *= std::exp(2 * log_gain);
        fit.noise = std::max(fit.noise * (1 + step), least_noise * fit.signal);
        fit.std_db = db_per_log / std::sqrt(pass.weight * model.information(fit.snr_db()).snr);
        fit.walk_doubt_db = db_per_log * information.phase_growth * pass.wander / (2 * pass.weight);

        fit.decisive = information.decisive();
        fit.clarity = information.noise * pass.weight / pass.samples;
        // For Gaussian noise this ratio is 2, with a standard deviation of 2 / sqrt(n).
        const double kurtosis = pass.fourth * pass.weight / (pass.squared * pass.squared);
        fit.heavy_tailed = fit.decisive && kurtosis > 2 + 8 / std::sqrt(pass.weight);

        const double moved_db = std::abs(fit.snr_db() - before_db);
        // A term at the edge of significance can come and go for ever; the SNR settles regardless.
        const bool aligned = foreseen || rise < 0.1 * (std::sqrt(pass.samples) + pass.wander) ||
                             (i >= 7 && moved_db < fit.std_db);
        fit.converged = aligned && moved_db < (fit.decisive ? 1 : std::min(0.3, 0.7 * fit.std_db));
        const bool beaten =
            to_beat && moved_db < 1 && fit.log_likelihood + 3 * rise + 12 < *to_beat;
        if (beaten || fit.snr_db() < -10) break;
    }
    fit.signal /= share;
    const std::complex<float> expected(std::sqrt(fit.signal) * model.mean());
    for (const Track& track : tracks) {
        fit.off_centre =
            std::max<double>(fit.off_centre, std::abs(track.dc) + std::abs(track.leak - expected));
    }
    return fit;
}

/// A header fits the constellation badly, and its magnitudes vary by less than `flat`.
void Refiner::find_headers(simd::Span x, const Track& track, const simd::PosteriorSums& sums,
                           double flat) {
    if (track.piece > simd::block || track.size < 512) return;
    const double mean = sums.squared_error / sums.weight;
    const double deviation = std::sqrt(std::abs(sums.fourth / sums.weight - mean * mean));
    const auto is_flat = [&](std::size_t b) {
        double sum = 0, squares = 0;
        for (std::size_t i = track.begin + b * simd::block, k = 0; k < simd::block; ++k) {
            const double power = std::norm(std::complex(x.re[i + k], x.im[i + k]) - track.dc);
            sum += std::sqrt(power);
            squares += power;
        }
        return squares - sum * sum / simd::block < flat * simd::block;
    };
    for (const std::size_t span : {2, 5}) {
        const double length = span * simd::block;
        const double limit = length * mean + 3.3 * std::sqrt(length) * deviation;
        double misfit = 0;
        for (std::size_t b = 0; b < d_pieces.size(); ++b) {
            misfit += d_pieces[b].misfit - (b >= span ? d_pieces[b - span].misfit : 0);
            if (misfit <= limit || b + 1 < span) continue;
            std::size_t flat_pieces = 0;
            for (std::size_t k = 0; k < span; ++k) flat_pieces += is_flat(b - k) ? 1 : 0;
            if (2 * flat_pieces < span) continue;
            // The run's ends may lie within the pieces either side.
            d_headers.push_back({track.begin + (std::max(b, span) - span) * simd::block,
                                 track.begin + std::min((b + 2) * simd::block, track.size)});
        }
    }
}

void Refiner::update_phase(Track& track, double information, Pass& pass) {
    const double variance = 1 / (information * track.piece);
    d_phases.resize(track.phases.size());
    for (std::size_t b = 0; b < d_phases.size(); ++b) {
        d_phases[b] = track.phases[b] + phase_score_per_error * variance * d_pieces[b].tangential;
    }
    const PhaseFit fit = smooth_phases(d_phases, variance, track.frequency != 0);
    double moved = 0, turned = 0;
    for (std::size_t b = 0; b < d_phases.size(); ++b) {
        turned += d_phases[b] - track.phases[b];
        moved += std::pow(d_phases[b] - track.phases[b], 2);
    }
    if (track.has_leak) track.leak *= std::polar<float>(1, -turned / d_phases.size());
    track.phases.swap(d_phases);
    track.constant = fit.constant;
    track.slope = fit.slope / (2 * M_PI * track.piece);
    pass.rise += moved / (2 * variance);
    pass.parameters += fit.parameters;
    pass.wander += fit.wander;
}

/// Moves whichever DC term the errors point to most; one at a time, since on a still carrier the
/// two are the same thing.
void Refiner::update_dc(Track& track, const simd::PosteriorSums& sums,
                        const Information& information, int symmetry, Pass& pass) const {
    constexpr double significant = 10;
    // The frequency is known only modulo 1 / symmetry, so a leak may sit at any of those aliases.
    const int aliases = track.has_leak ? 1 : std::gcd(symmetry, static_cast<int>(simd::block));
    std::complex<double> leak_error;
    int leak_alias = 0;
    for (int alias = 0; alias < aliases; ++alias) {
        const auto step = std::polar(1.0, 2 * M_PI * alias / aliases);
        std::complex<double> sum;
        for (const auto error : sums.error) sum = (sum + std::complex<double>(error)) * step;
        if (std::norm(sum) <= std::norm(leak_error)) continue;
        leak_error = sum;
        leak_alias = alias;
    }

    const double spread = information.shift * sums.squared_error + 1e-30;
    const auto claim = [&](std::complex<double> error, bool present) {
        return present || std::norm(error) > significant * spread ? std::norm(error) : 0;
    };
    const double dc = claim(sums.input_error, track.has_dc);
    const double leak = claim(leak_error, track.has_leak);
    const double count = information.shift * (sums.weight + 1);
    if (dc > 0 && dc > 0.8 * leak) {
        track.dc += sums.input_error / (count * d_mixture.scale);
        track.has_dc = true;
    } else if (leak > 0) {
        track.frequency += static_cast<double>(leak_alias) / aliases;
        track.leak += leak_error / (count * d_mixture.scale);
        track.has_leak = true;
    }
    pass.rise += M_LN2 * std::max(dc, leak) / count;
    pass.parameters += 2 * (int{track.has_dc} + int{track.has_leak}) / information.phase_growth;
}

}  // namespace renyi::snr
