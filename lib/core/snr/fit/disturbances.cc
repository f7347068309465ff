// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/disturbances.h"

#include "core/dsp/laws.h"

namespace renyi::snr {
namespace {

/// In pieces. DVB-S2's pilots are 36 symbols long, and its headers 90.
constexpr std::size_t spans[] = {2, 5};
/// A steady magnitude is evidence too, so a header need only misfit as one run in 2000 does.
constexpr double header_deviations = 3.3;

/// Whether the magnitudes of a piece vary by less than `variance`.
bool is_flat(simd::Span piece, std::complex<float> dc, double variance) {
    double sum = 0, squares = 0;
    for (std::size_t i = 0; i < piece.size; ++i) {
        const double power = std::norm(std::complex(piece.re[i], piece.im[i]) - dc);
        sum += std::sqrt(power);
        squares += power;
    }
    return squares - sum * sum / piece.size < variance * piece.size;
}

/// Sorts runs, and joins those that overlap.
void join(std::vector<Run>& runs) {
    std::sort(runs.begin(), runs.end(), [](Run a, Run b) { return a.begin < b.begin; });
    std::vector<Run> joined;
    for (const Run run : runs) {
        if (joined.empty() || run.begin > joined.back().end) joined.push_back(run);
        joined.back().end = std::max(joined.back().end, run.end);
    }
    runs = std::move(joined);
}

}  // namespace

std::size_t samples_in(const std::vector<Run>& runs) {
    std::size_t samples = 0;
    for (const Run run : runs) samples += run.size();
    return samples;
}

Disturbances find_disturbances(const ScaledWindow& window, const LikelihoodModel& model,
                               const std::vector<Track>& tracks, const PlainFit& fit) {
    Disturbances found;
    // A header's magnitudes vary as the noise makes them, and the data's as the rings do too.
    const bool has_rings = model.radial_variance() > 0.01 && std::norm(model.mean()) < 0.01;
    const double flat = fit.noise / 2 + 0.35 * model.radial_variance() * fit.signal;
    const double scattered = fit.outliers / (window.span().size - window.aside());
    const double mean = fit.misfit_mean + scattered * (simd::outlier_misfit - fit.misfit_mean);
    const double variance =
        fit.misfit_variance + scattered * std::pow(simd::outlier_misfit - fit.misfit_mean, 2);

    // Real noise varies a little. Where points are clear, a slip or a splice does far more.
    const double least_ratio = fit.clarity > sure_clarity ? 4 : 1;

    const bool any_aside = window.aside() > 0;
    thread_local std::vector<double> before;  // the misfit of the pieces before each
    const simd::PieceSums* pieces = fit.pieces.data();
    for (const Track& track : tracks) {
        if (!track.found) continue;
        const auto run_of = [&](std::size_t first, std::size_t last) {
            return Run{track.begin + first * track.piece,
                       track.begin + std::min(last * track.piece, track.size)};
        };
        // Samples that are set aside count as usual ones.
        before.assign(track.phases.size() + 1, 0);
        for (std::size_t b = 0; b < track.phases.size(); ++b) {
            const double aside = any_aside ? window.aside(run_of(b, b + 1)) : 0;
            before[b + 1] = before[b] + (pieces[b].misfit - aside * (simd::outlier_misfit - mean));
        }
        for (const std::size_t span : spans) {
            if (4 * span > track.phases.size()) continue;
            const double length = span * track.piece;
            const double limit = length * mean + header_deviations * std::sqrt(length * variance);
            for (std::size_t b = span - 1; b < track.phases.size(); ++b) {
                const double misfit = before[b + 1] - before[b + 1 - span];
                if (misfit <= limit) continue;
                std::size_t flat_pieces = 0;
                for (std::size_t k = b + 1 - span; has_rings && k <= b; ++k) {
                    const Run piece = run_of(k, k + 1);
                    flat_pieces += static_cast<std::size_t>(
                        is_flat(window.span().part(piece.begin, piece.size()), track.dc, flat));
                }
                // The run's ends may lie within the pieces either side.
                const Run run = run_of(std::max(b, span) - span, b + 2);
                // A sum of misfits follows a gamma law. Merged points lower its variance, but its
                // tail stays as long as that of known symbols.
                const double scale = std::max(variance / mean, mean) / 2;
                const double log_p = log_chi_square_tail(misfit / scale, length * mean / scale);
                if (2 * flat_pieces >= span) {
                    found.headers.push_back(run);
                } else if (misfit > least_ratio * length * mean &&
                           Finding{log_best_of(log_p, fit.pieces.size())}.significant()) {
                    found.others.push_back(run);
                }
            }
        }
        pieces += track.phases.size();
    }
    join(found.headers);
    join(found.others);
    return found;
}

}  // namespace renyi::snr
