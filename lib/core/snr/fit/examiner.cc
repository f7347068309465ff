// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/examiner.h"

#include <renyi/windower.h>

#include <utility>

#include "core/dsp/laws.h"
#include "core/simd/products.h"
#include "core/snr/checks.h"
#include "core/snr/model/ladder_model.h"

namespace renyi::snr {
namespace {

/// A stretch's terms are first scored on its start. With sure decisions the reading is right
/// whatever they find, and this many samples show any term that holds a tenth of the error.
constexpr std::size_t screened_if_sure = 512;
/// Otherwise the histogram sees every sample, and the scores see as many as this many kernels
/// allow.
constexpr std::size_t screened_kernels = 24576, fewest_screened = 96, most_screened = 1024;
/// The ladder looks for structure in this many pairs of equal symbols, or pairs in all.
constexpr double equal_pairs = 1024, most_pairs = 16384;

/// How far from zero nearly all samples lie.
double extent_of(double peak_power, double noise) {
    return std::sqrt(peak_power) + 2 * std::sqrt(noise);
}

Stretch stretch_of(const ScaledWindow& window, const Hypothesis& hypothesis, const Track& track,
                   double samples) {
    const PlainFit& plain = *hypothesis.plain;
    Stretch stretch;
    stretch.track = track;
    stretch.terms.signal = plain.signal / (1 + hypothesis.model->mean_ratio());
    stretch.terms.width = plain.noise;
    stretch.samples = track.size - window.aside(track.run());
    const double share = stretch.samples / samples;
    stretch.signal = stretch.terms.signal * track.mean_square_gain();
    stretch.error = plain.noise;
    stretch.log_variance = (std::pow(plain.std_db, 2) + std::pow(plain.walk_doubt_db, 2)) /
                           std::pow(db_per_log, 2) / share;
    stretch.outliers = share * plain.outliers;
    stretch.log_likelihood = share * plain.log_likelihood;
    return stretch;
}

/// Adds each piece's misfit per sample, unless most of it is set aside.
void add_misfits(simd::Span x, const Track& track, const simd::PieceSums* pieces, bool any_aside,
                 std::vector<float>& misfits) {
    for (std::size_t b = 0; b < track.size / track.piece; ++b) {
        const float* first = x.re + b * track.piece;
        const float aside =
            !any_aside ? 0 : std::count_if(first, first + track.piece, [](float re) {
                return re * re > aside_power;
            });
        if (2 * aside > track.piece) continue;
        misfits.push_back((pieces[b].misfit - aside * simd::outlier_misfit) /
                          (track.piece - aside));
    }
}

}  // namespace

void Examiner::align(simd::Span x, const Track& track, std::size_t first) {
    float *re = d_aligned.re() + first, *im = d_aligned.im() + first;
    d_buffer.turn_back(x, track, re, im);
    if (track.gains.empty()) return;
    d_values.resize(x.size);
    track.write_gains(x.size, d_values.data());
    for (std::size_t i = 0; i < x.size; ++i) {
        const float scale = re[i] * re[i] + im[i] * im[i] > aside_power ? 1 : 1 / d_values[i];
        re[i] *= scale;
        im[i] *= scale;
    }
}

/// The first `count` aligned samples, closed up and padded for the sums over pairs.
simd::Span Examiner::part_of_aligned(std::size_t count) {
    const simd::Span x = d_aligned.span();
    d_part.resize(std::min(x.size, count));
    std::copy_n(x.re, d_part.span().size, d_part.re());
    std::copy_n(x.im, d_part.span().size, d_part.im());
    close_up(d_part);
    d_part.pad();
    return d_part.span();
}

/// Noise that merges the points leaves a smooth density. Rungs much narrower than it then stand in
/// a fixed ratio to a wider one, unless other points hide within.
Finding Examiner::check_fine_structure(const Fit& fit, const Stretch& stretch, std::size_t& lags) {
    const simd::Span x = part_of_aligned(CarrierSearch::stretch);
    if (x.size < min_window) return {};
    lags = std::min<std::size_t>(d_options.lags > 0 ? d_options.lags : 16, x.size / 2);
    const simd::Lags pairs{1, lags};
    const double signal = stretch.terms.signal, noise = stretch.terms.random_power();
    const double widest = std::min(noise, (signal + noise) / 3);
    std::array<double, simd::rungs_per_group> sums{};
    simd::add_rung_sums(x, pairs, widest, sums.data());
    const auto mean = [&](int k) {
        return fit.model->ladder().mean(widest / (1 << k), signal, noise).value;
    };
    const double information = std::pow(db_per_log / fit.std_db, 2) / x.size;
    Finding clearest;
    for (int k = 2; k < simd::rungs_per_group; ++k) {
        // Twice a narrow rung's sum varies as a count does.
        const double expected = sums[0] * mean(k) / mean(0) + 1e-9;
        const double log_p = log_best_of(log_poisson_tail(2 * sums[k], 2 * expected), 5);
        if (log_p < clearest.log_p)
            clearest = {log_p, reach_db(sums[k] / expected - 1, information)};
    }
    return clearest;
}

/// Gaussian noise has the most entropy for its power, so a ladder that reads above the likelihood
/// shows structure in the error.
Finding Examiner::check_structure(Fit& fit, const Stretch& stretch, bool& ideal) {
    std::size_t& lags = fit.lags;
    const LadderModel& model = fit.model->ladder();
    lags = d_options.lags > 0 ? d_options.lags
                              : std::lround(std::clamp(4 / model.collision(), 16.0, 64.0));
    const double pairs =
        std::min(equal_pairs / model.collision(), most_pairs) / (in_haste(d_options) ? 2 : 1);
    const simd::Span part = part_of_aligned(std::max<std::size_t>(pairs / lags, 2 * lags));
    const simd::MeanAndPower moments = simd::moments(part);
    if (2 * part.size < min_window || !(moments.variance() > 1e-5 * moments.power)) return {};
    const Estimate claim{stretch.terms.signal / model.variance_share(), stretch.terms.width, 0};
    const LadderFit ladder = fit_ladder(model, part, moments.variance(), {lags, false, claim});
    lags = ladder.lags;
    ideal = ladder.ideal;
    const double lift_db = ladder.snr_db() - claim.snr_db();
    return {log_normal_tail(lift_db / ladder.std_db), lift_db};
}

Finding Examiner::check_shape(const Fit& fit, const Stretch& stretch) {
    const Terms& terms = stretch.terms;
    const Track& track = stretch.track;
    const double random = terms.random_power();
    const double power = track.mean_square_gain();
    const Information information =
        fit.model->likelihood().information(to_db(terms.signal * power / random));
    if (information.decisive()) return {};

    // A fade makes the noise of the steadied samples vary, and a few of its levels stand for it.
    std::vector<double> gains = track.gains, levels{1};
    if (!gains.empty()) {
        std::sort(gains.begin(), gains.end());
        levels.resize(6);
        for (std::size_t i = 0; i < levels.size(); ++i) {
            levels[i] = gains[(2 * i + 1) * gains.size() / (2 * levels.size())];
        }
    }
    const auto density = [&](simd::Span y, double blur, float* out) {
        std::fill_n(out, y.size, 0.0F);
        d_values.resize(y.size);
        for (const double gain : levels) {
            double scale = 1;
            if (terms.fitted.any()) {
                d_climb.densities(y, terms, gain, blur, d_values.data());
            } else {
                const double noise = terms.width / (gain * gain) + blur;
                fit.model->likelihood().prepare(terms.signal, noise, d_mixture);
                simd::kernel_sums(y, d_mixture, d_values.data());
                scale = 1 / noise;
            }
            for (std::size_t i = 0; i < y.size; ++i) out[i] += scale * d_values[i];
        }
    };
    double peak = 0;
    for (const auto& point : fit.alphabet->points) {
        peak = std::max<double>({peak, point.re * point.re, point.im * point.im});
    }
    const Misfit misfit = d_shape.run(d_aligned.span(), fit.alphabet->symmetry,
                                      extent_of(peak * terms.signal, stretch.error / power),
                                      terms.thermal_power() / std::pow(levels.back(), 2), density);
    // Only the part of the error that no term predicts is in question.
    const double share = std::min(1.0, random / stretch.error);
    const double doubt =
        fit.doubt(random * fit.signal / (1 + fit.model->mean_ratio()) / (terms.signal * power));
    return {misfit.log_p, reach_db(misfit.divergence, information.snr) * share * doubt};
}

/// How often the decided symbols of the last pass are equal, and their power.
void Examiner::check_use_of_points(const Fit& fit, std::size_t count, Stretch& stretch) {
    const simd::SamplePosteriors& samples = d_climb.samples();
    const auto map = [&](const float* plane) { return Eigen::ArrayXf::Map(plane, count); };
    const double weight = map(samples.weight).sum() + 1e-9;
    const double power = map(samples.symbol_power).sum() / weight;
    const double variance = std::max(fit.alphabet->moments(0, 2).real() - 1, 1e-6) / weight;
    stretch.findings[Check::power_of_points] = {
        log_chi_square_tail(std::pow(power - 1, 2) / variance, 1), std::abs(to_db(power))};

    // Where decisions are not sure, the histogram shows how the points are used.
    if (!stretch.terms.fitted.any() && fit.clarity(stretch.error) < sure_clarity) return;
    const double collision = fit.model->collision();
    // A warp can fold other points onto these, which only their use gives away.
    const bool warped = stretch.terms.compresses();
    d_part.resize(warped ? count : std::min<std::size_t>(count, 256));
    std::size_t kept = 0;
    for (std::size_t i = 0; i < d_part.span().size; ++i) {
        d_part.re()[kept] = samples.symbol_re[i];
        d_part.im()[kept] = samples.symbol_im[i];
        kept += samples.weight[i] > 0.5 ? 1 : 0;
    }
    if (kept < simd::block) return;
    d_part.resize(kept);
    d_part.pad();
    const simd::Lags lags{
        1, std::min<std::size_t>(
               kept / 2, std::clamp((warped ? 8 : 2) / collision, 8.0, warped ? 128.0 : 32.0))};
    std::array<double, simd::rungs_per_group> equal{};
    // Narrow enough for a point's neighbours to count for nothing.
    simd::add_rung_sums(d_part.span(), lags, fit.model->spacing() / 8, equal.data());
    const double expected = collision * lags.pairs(kept);
    // Plain text on 16QAM has three times the equal pairs of even data.
    const double allowed = warped ? 0.58 : collision < 0.1 ? 1.7 : 1;
    stretch.findings[Check::use_of_points] = {log_poisson_tail(equal[0], expected),
                                              to_db(equal[0] / expected / allowed + 1e-9)};
}

/// Runs a stretch's checks on its plain fit. Returns whether any asks for terms.
bool Examiner::screen(const ScaledWindow& window, Fit& fit, Stretch& stretch) {
    const Track& track = stretch.track;
    const bool sure =
        fit.model->likelihood().information(to_db(stretch.signal / stretch.error)).decisive();
    const simd::Span x =
        window.span().part(track.begin, std::min(track.size, sure ? screened_if_sure
                                                             : in_haste(d_options) ? most_screened
                                                                                   : track.size));
    d_aligned.resize(x.size);
    align(x, track, 0);
    Findings& findings = stretch.findings;
    bool ideal = false;
    if (fit.crowding(stretch.error) < Fit::closed) {
        findings[Check::structure] = check_structure(fit, stretch, ideal);
    } else {
        findings[Check::fine_structure] = check_fine_structure(fit, stretch, fit.lags);
    }
    const bool structured = findings.act(Check::structure) || findings.act(Check::fine_structure);
    if (d_choosing && fit.rests_on_outline()) return true;
    // In a short stretch the scores would see little that the ladder does not.
    const bool brief = in_haste(d_options) || track.size < 2 * fewest_screened;
    if (brief && sure && ideal && !structured && stretch.outliers < 2) return false;

    const std::size_t affordable = screened_kernels / (brief ? 8 : 1) /
                                   fit.alphabet->points.size() / simd::block * simd::block;
    const std::size_t count =
        std::min(x.size, std::clamp(affordable, fewest_screened, most_screened));
    // Where many points merge, the few samples at their edge hold all that there is to know.
    const bool by_edge = !sure && 2 * count < std::min(x.size, most_screened);
    if (by_edge)
        fit.model->likelihood().prepare(stretch.terms.signal, stretch.terms.width, d_mixture);
    const bool scored = d_climb.screen(window, *fit.alphabet, by_edge ? x.size : count,
                                       by_edge ? &d_mixture : nullptr, stretch);
    if (!by_edge) check_use_of_points(fit, count, stretch);
    // Outliers anywhere in the stretch are known from the plain fit.
    findings[Check::impulses] = check_impulses(stretch.outliers, stretch.samples, 1);
    if (scored || structured || findings.act(Check::impulses)) return true;
    findings[Check::shape] = check_shape(fit, stretch);
    return acts(Check::structure, findings[Check::shape]);
}

/// The power of a stretch's samples about its DC terms.
double Examiner::power_of(const ScaledWindow& window, const Track& track) {
    d_aligned.resize(track.size);
    d_buffer.turn_back(window.span().part(track.begin, track.size), track, d_aligned.re(),
                       d_aligned.im());
    close_up(d_aligned);
    return simd::moments(d_aligned.span()).power;
}

/// Distorted points can lock a plain fit onto the wrong lattice. Unless decisions are sure, the
/// terms start instead from noise that merges the points, where only their outline counts.
bool Examiner::blur(const ScaledWindow& window, const Fit& fit, Stretch& stretch) {
    Terms& terms = stretch.terms;
    const double merged = Fit::merged * terms.signal * fit.model->spacing();
    const bool lost = stretch.outliers > 0.02 * stretch.samples ||
                      stretch.findings[Check::power_of_points].significant();
    if (fit.model->collision() > 0.02 || (!lost && fit.clarity(terms.width) > sure_clarity))
        return false;
    const double power = power_of(window, stretch.track);
    terms.signal = std::max(power - terms.width, power / 2) / stretch.track.mean_square_gain();
    terms.width = std::max(terms.width, merged);
    return true;
}

void Examiner::fit_terms(const ScaledWindow& window, const Fit& fit, double to_beat,
                         Stretch& stretch) {
    const Stretch start = stretch;
    const bool blurred = blur(window, fit, stretch);
    d_climb.run(window, *fit.alphabet, blurred, stretch, to_beat);

    // Outer rings show the carrier only up to their own spacing. If distortion led the search to
    // the wrong one of those aliases, the other rings turn, which looks like a shape of the noise.
    const EnvelopeModel& envelope = fit.model->envelope();
    const int symmetry = envelope.symmetry();
    if (!stretch.terms.shapes_noise() || d_options.carrier_locked ||
        envelope.harmonics(to_db(start.signal / start.error))[0].order == symmetry) {
        return;
    }
    std::vector<Track> found;
    d_carrier.find(d_climb.corrected(), {{0, start.track.size}}, envelope.sturdiest(), symmetry,
                   CarrierSearch::Mode::any_offset, found);
    const double apart =
        std::remainder(found[0].offset(symmetry) - stretch.track.offset(symmetry), 1.0 / symmetry);
    if (found.size() > 1 || !found[0].significant() || std::abs(apart) * start.track.size < 1)
        return;
    Stretch other = start;
    found[0].begin = start.track.begin;
    found[0].gains = start.track.gains;
    other.track = found[0];
    d_climb.run(window, *fit.alphabet, false, other, stretch.log_likelihood / stretch.samples);
    if (other.log_likelihood > stretch.log_likelihood) {
        stretch = std::move(other);
    } else {
        d_climb.decide(window, *fit.alphabet, stretch);
    }
}

Fit Examiner::fit_of_radii(simd::Span flat, const Hypothesis& hypothesis) {
    Fit fit;
    static_cast<Estimate&>(fit) = hypothesis.envelope;
    fit.candidate = hypothesis.candidate;
    fit.model = hypothesis.model.get();
    fit.random = fit.thermal = fit.noise;
    fit.evidence = hypothesis.evidence_of_radii();
    fit.findings[Check::carrier] = {hypothesis.log_p_hidden(), max_std_db};

    const EnvelopeModel& envelope = fit.model->envelope();
    const Misfit misfit = d_shape.run(
        flat, 4, extent_of(fit.model->peak_power() * fit.signal, fit.noise), fit.noise,
        [&](simd::Span y, double blur, float* out) {
            envelope.densities(y, to_db(fit.signal / (fit.noise + blur)), 1 + blur, out);
        });
    const double information = std::pow(db_per_log / envelope.std_db(fit.snr_db(), 1), 2);
    fit.findings[Check::shape] = {misfit.log_p, reach_db(misfit.divergence, information)};
    RadiusCounts counts{};
    simd::count_radii(flat, bins_per_unit, counts.data());
    const Misfit radial = envelope.misfit(counts, fit.snr_db());
    fit.findings[Check::fine_structure] = {radial.log_p, reach_db(radial.divergence, information)};
    return fit;
}

Fit Examiner::examine(const ScaledWindow& window, simd::Span flat, Hypothesis& hypothesis,
                      double to_beat) {
    if (!hypothesis.plain) return fit_of_radii(flat, hypothesis);
    const PlainFit& plain = *hypothesis.plain;
    if (!hypothesis.alphabet) {
        const auto& symbols = hypothesis.model->likelihood().symbols();
        hypothesis.alphabet = {symbols, {}, warp_moments(symbols), hypothesis.symmetry()};
    }
    Fit fit;
    static_cast<Estimate&>(fit) = plain;
    fit.candidate = hypothesis.candidate;
    fit.model = hypothesis.model.get();
    fit.alphabet = &*hypothesis.alphabet;
    fit.random = fit.thermal = plain.noise;
    fit.findings[Check::fading] = plain.fading;
    fit.findings[Check::carrier] = {hypothesis.log_p_hidden(), max_std_db};

    double samples = 0;
    for (const Track& track : hypothesis.tracks) {
        samples += track.found ? track.size - window.aside(track.run()) : 0;
    }
    const simd::PieceSums* pieces = plain.pieces.data();
    d_misfits.clear();
    fit.evidence = -hypothesis.handicap;
    for (const Track& track : hypothesis.tracks) {
        if (!track.found) continue;
        const simd::PieceSums* own = std::exchange(pieces, pieces + track.phases.size());
        if (window.aside(track.run()) + simd::block > track.size) continue;
        Stretch stretch = stretch_of(window, hypothesis, track, samples);
        simd::Span x = window.span().part(track.begin, track.size);
        if (screen(window, fit, stretch)) {
            fit_terms(window, fit, to_beat / samples, stretch);
            x = d_climb.corrected();
            add_misfits(x, track, d_climb.pieces().data(), true, d_misfits);
            check_use_of_points(fit, x.size, stretch);
            d_aligned.resize(x.size);
            align(x, stretch.track, 0);
            stretch.findings[Check::shape] = check_shape(fit, stretch);
            const bool smooth = fit.crowding(stretch.terms.thermal_power()) > Fit::closed;
            stretch.findings[Check::fine_structure] =
                smooth ? check_fine_structure(fit, stretch, fit.lags) : Finding{};
        } else {
            add_misfits(x, track, own, window.aside() > 0, d_misfits);
            // The gain alone does not give the power of points that are used unevenly.
            if (stretch.findings.act(Check::power_of_points)) {
                stretch.signal = std::max(power_of(window, track) - stretch.error, 1e-9);
            }
        }
        fit.evidence += stretch.log_likelihood;
        fit.stretches.push_back(std::move(stretch));
    }
    if (fit.stretches.empty()) return fit_of_radii(flat, hypothesis);
    fit.sum_stretches();
    fit.signal *= 1 + fit.model->mean_ratio();
    fit.findings[Check::steadiness] =
        check_steadiness(d_misfits, fit, samples, hypothesis.fades_deeply);
    return fit;
}

LadderFit Examiner::entropy_estimate(const ScaledWindow& window, simd::Span flat, const Fit& fit) {
    d_aligned.resize(flat.size);
    std::size_t size = 0;
    for (const Stretch& stretch : fit.stretches) {
        align(window.span().part(stretch.track.begin, stretch.track.size), stretch.track, size);
        size += stretch.track.size;
    }
    if (fit.stretches.empty()) {
        size = flat.size;
        std::copy_n(flat.re, size, d_aligned.re());
        std::copy_n(flat.im, size, d_aligned.im());
    }
    d_aligned.resize(size);
    close_up(d_aligned);
    d_aligned.pad();
    const simd::Span x = d_aligned.span();
    const simd::MeanAndPower moments = simd::moments(x);
    if (2 * x.size < min_window || !(moments.variance() > 1e-5 * moments.power))
        return {{0, 1, max_std_db}};
    // Short windows can afford more of their pairs.
    constexpr std::size_t fewest_lags = 64, enough_pairs = 262144;
    const std::size_t lags =
        d_options.lags > 0 ? d_options.lags
                           : std::min(std::max(fewest_lags, enough_pairs / x.size), x.size - 4);
    return fit_ladder(fit.model->ladder(), x, moments.variance(), {lags, d_options.lags == 0, {}});
}

}  // namespace renyi::snr
