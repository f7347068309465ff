// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/checks/window.h"

#include <numeric>
#include <utility>

#include "core/dsp/laws.h"
#include "core/simd/products.h"
#include "core/snr/fit/corrections.h"
#include "core/snr/fit/selection.h"
#include "core/snr/verdict.h"

namespace renyi::snr {
namespace {

/// Samples that the checks on the raw window look at: all of a default window. A clear signal needs
/// a quarter of them.
constexpr std::size_t most_checked = 4096, checked_in_haste = 256;

/// The middle of a window, with zeros for what is set aside and after its last sample.
struct Middle {
    simd::Span x;
    double kept;  ///< the share that is not set aside
};

Middle middle_of(const ScaledWindow& window, simd::Span flat, std::size_t count) {
    thread_local simd::Planes planes;
    count = std::min(count, flat.size);
    const std::size_t begin = (flat.size - count) / 2 / simd::block * simd::block;
    planes.resize(count);
    simd::zero_beyond(flat.part(begin, count), aside_power, planes.re(), planes.im());
    planes.pad_with_zeros();
    return {planes.span(), 1 - static_cast<double>(window.aside({begin, begin + count})) / count};
}

double signal_share(const Fit& fit) {
    return fit.signal / (fit.signal + fit.noise);
}

/// The loss in dB if this share of the signal is no signal.
double loss_db(double share) {
    return -to_db(1 - std::clamp(share, 0.0, 0.999));
}

/// Whether the fit leaves nothing over, as with hard decisions or a simulation without noise.
bool is_exact(const ScaledWindow& window, const Fit& fit) {
    return fit.snr_db() >= max_snr_db && fit.outliers < 1 && window.aside() == window.in_gaps();
}

/// The least step between successive samples on either axis, and how many steps there were.
std::pair<double, double> least_step(const std::complex<float>* x, std::size_t count) {
    const auto values = Eigen::ArrayXf::Map(reinterpret_cast<const float*>(x), 2 * count);
    const auto steps = (values.tail(2 * count - 2) - values.head(2 * count - 2)).abs();
    const double least = steps.minCoeff();
    if (least > 0) return {least, steps.size()};
    const double taken = (steps > 0).count();
    return {taken > 0 ? (steps > 0).select(steps, HUGE_VALF).minCoeff() : 0, taken};
}

/// A grid as coarse as the points are apart turns noise into points, and hides wrong decisions.
void check_grid(const ScaledWindow& window, const Fit& fit, Findings& findings) {
    constexpr std::size_t enough = 128;
    const std::size_t size = window.span().size, count = std::min(size, enough);
    const auto [least, steps] = least_step(window.input() + (size - count) / 2, count);
    const double step = least / std::sqrt(window.unit());
    // Near zero, the difference of two values of variance 1/2 has a density of 0.4.
    const Finding finding{-0.8 * step * steps, to_db(1 + step * step / 6 / fit.noise)};
    const bool between_points = 9 * step * step < fit.signal * fit.model->spacing();
    findings[Check::grid] =
        between_points || is_exact(window, fit) ? Finding{finding.log_p, 0} : finding;
    // Any grid is a fine structure of its own.
    if (finding.log_p < std::log(signal_false_alarm)) findings[Check::fine_structure].effect_db = 0;
}

/// The correlation at a lag, within runs short enough for a chirp to look like a tone.
std::pair<double, double> local_correlation(simd::Span x, std::size_t lag, std::size_t length,
                                            double power) {
    std::array<float, most_checked / simd::block> squares{};
    const std::size_t runs = (x.size - lag) / length;
    simd::run_correlations(x, lag, length, runs, squares.data());
    const double statistic =
        std::accumulate(squares.begin(), squares.begin() + runs, 0.0) / (length * power * power);
    // Real symbols give each run one degree of freedom, and complex ones two.
    return {log_chi_square_tail(statistic, runs),
            std::sqrt(std::max(0.0, statistic / runs - 1) / (length - 1))};
}

/// A tone correlates at every lag. Oversampling and chirps do so at the nearest.
void check_correlation(const Middle& middle, const Fit& fit, bool has_signal, Findings& findings) {
    const auto [x, kept] = middle;
    const std::size_t length = x.size < 256 ? simd::block : 2 * simd::block;
    const double energy = simd::inner_product(x, x).real();
    if (x.size < 2 * length || !(energy > 0)) return;
    const double power = energy / (x.size * std::sqrt(kept));
    const auto [log_p_near, near] = local_correlation(x, 1, length, power);
    auto [log_p_far, far] = local_correlation(x, length - 1, length, power);
    // A carrier is as alike far off as near. Oversampling only widens the far lag's scatter.
    constexpr double most_of_a_carrier = 1.3;
    const bool dies_away = near > most_of_a_carrier * far;
    const double beyond_far = dies_away ? near : near - far;
    // A few tones can cancel at that lag. They fit no points, as a repeated pattern does.
    if (const Finding any = findings[Check::whiteness]; fit.has_terms() && any.significant()) {
        log_p_far = std::min(log_p_far, any.log_p);
        far = std::max(far, std::sqrt(from_db(any.effect_db) - 1));
    }
    // Without a signal to compare with, only a correlation that is large in itself counts.
    const double share = std::max(signal_share(fit), has_signal ? 0 : 0.5);
    const double own = 1 - 1 / (1 + fit.model->mean_ratio());
    // A tone beside clear points is no bare carrier, unless it is much the stronger.
    const bool clear = fit.random < fit.signal / 10 && fit.resolved();
    const double tones = clear ? std::min(fit.powers[static_cast<int>(Impairment::tones)], 0.5) : 0;
    // In noise, points on rings have the fourth moment of a weaker tone.
    const double rings = fit.resolved() ? 0 : 4 * fit.model->likelihood().radial_variance();
    const double bare = (far / share - tones - own) / (1 - own);
    findings[Check::bare_carrier] = {log_p_far,
                                     loss_db(bare / std::sqrt(1 - std::min(rings, 0.75)))};
    findings[Check::neighbours] = {log_p_near,
                                   loss_db(beyond_far / share - (dies_away ? tones + own : 0))};
    if (dies_away && findings.act(Check::bare_carrier)) {
        findings[Check::neighbours] = std::exchange(findings[Check::bare_carrier], {});
    }
}

/// Noise that is stronger along one axis has the second moments of BPSK. Only the fourth cumulant
/// tells them apart.
double log_p_lopsided_noise(const ScaledWindow& window, simd::Span flat, const Fit& fit) {
    // Even noise on one axis alone has magnitudes whose mean square is 2.4 dB over their variance.
    constexpr double most_from_noise_db = 2.4;
    if (fit.snr_db() - 3 * fit.std_db > most_from_noise_db && 2 * fit.thermal > fit.noise)
        return -HUGE_VAL;
    const auto [x, kept] = middle_of(window, flat, 4 * most_checked);
    const auto re = Eigen::ArrayXf::Map(x.re, x.size), im = Eigen::ArrayXf::Map(x.im, x.size);
    const auto powers = re.square() + im.square();
    const double count = kept * x.size, power = powers.sum() / count;
    const double lopsided =
        (std::pow((re.square() - im.square()).sum(), 2) + std::pow(2 * (re * im).sum(), 2)) /
        std::pow(count * power, 2);
    if (!Finding{-count * lopsided / 2}.significant()) return -HUGE_VAL;
    const double cumulant = powers.square().sum() / count / (power * power) - 2 - lopsided;
    const double variance = 4 * (1 + lopsided * (4 + lopsided)) / count;
    return log_normal_tail(-cumulant / std::sqrt(variance));
}

Finding check_outliers(const ScaledWindow& window, const Fit& fit) {
    const double samples = window.span().size - window.in_gaps();
    const double outliers = fit.outliers + window.impulses();
    return {log_poisson_tail(outliers, Outliers().share * samples), loss_db(outliers / samples)};
}

/// Once distortion has merged the points, the reading rests on their outline, which distortion
/// changes too. Under such echoes, or an amplifier that folds the rings, it is not even clear which
/// symbol a sample stands for.
Finding check_eye(const Fit& fit) {
    const bool echoes = fit.powers[static_cast<int>(Impairment::isi)] > 0;
    // Nor is it once the points have moved by their own spacing, or by a third of their size.
    const double moved = fit.powers[static_cast<int>(Impairment::compression)];
    const bool folds =
        moved > std::min(fit.model->spacing(), 0.1) || !is_credible(fit) ||
        fit.any_terms([&](auto& terms) { return terms.folds(fit.model->peak_power()); });
    const double tones = fit.powers[static_cast<int>(Impairment::tones)] * fit.signal;
    const double error = std::max(fit.noise - tones, fit.thermal);
    if (!fit.has_terms() || fit.crowding(error) < Fit::closed ||
        (fit.resolved() && !echoes && !folds))
        return {};
    double log_p = 0;
    for (const Check term :
         {Check::echo, Check::receiver_iq, Check::transmitter_iq, Check::compression,
          Check::saturation, Check::phase_noise, Check::interference}) {
        log_p = std::min(log_p, fit.findings[term].log_p);
    }
    return {log_p, to_db(error / fit.thermal)};
}

}  // namespace

Finding check_whiteness(const ScaledWindow& window, simd::Span flat) {
    constexpr std::size_t enough = 512;
    const simd::Span x = middle_of(window, flat, enough).x;
    const std::size_t lags = std::min<std::size_t>(Corrector::most_lag, x.size / 4);
    const std::size_t count = (x.size - lags) / simd::block * simd::block;
    const double energy = simd::inner_product(x.part(0, count), x.part(0, count)).real() + 1e-30;
    std::array<std::complex<double>, Corrector::most_lag> products{};
    simd::lagged_products(x.part(0, count), x.part(1, count), lags, products.data());
    double highest = 0;
    for (const auto product : products) highest = std::max(highest, std::norm(product / energy));
    // Real symbols give each lag one degree of freedom, and complex ones two.
    return {log_best_of(log_chi_square_tail(count * highest, 1), lags), to_db(1 + highest)};
}

Finding check_steadiness(const std::vector<float>& misfits, const Fit& fit, double samples,
                         bool fades) {
    const Variation variation = variation_of(misfits);
    if (!(variation.mean > 0)) return {};
    // With sure decisions in its worst part, a window reads its mean error however that varies,
    // unless that part is lost among the outliers or has lent the noise a shape or the points a
    // warp.
    constexpr double many_outliers = 0.01;
    const double doubt =
        fit.any_terms(&Terms::shapes_noise) || fit.any_terms(&Terms::compresses)
            ? 1
            : std::max(fit.information(fit.random * variation.highest / variation.mean).doubt(),
                       std::min(1.0, fit.outliers / samples / many_outliers));
    const double spread_db = db_per_log * std::sqrt(variation.variance) / variation.mean /
                             fit.information(fit.random).noise;
    // Noise or interference that came before a fade varies with it, which is no change of signal.
    // Otherwise the spread that a splice or a change of modulation leaves understates its harm.
    const double harm_per_spread = fades ? 0.5 : 1.5;
    return {variation.log_p, harm_per_spread * spread_db * doubt * fit.random / fit.noise};
}

Finding check_rails(const ScaledWindow& window, std::size_t count, const Fit& fit) {
    const std::size_t size = window.span().size;
    count = std::min(count, size);
    const std::complex<float>* x = window.input() + (size - count) / 2;
    // Any samples have four extremes, and a significant pile-up needs this many.
    constexpr std::size_t fewest = 12;
    if (simd::count_extremes(x, count) < fewest || is_exact(window, fit)) return {};

    // Unclipped, no more samples lie at an extreme than within one step of it.
    const double step = std::max(1.5 * least_step(x, count).first, 0.01 * std::sqrt(window.unit()));
    double piled = 0, log_p = 0;
    for (const int axis : {0, 1}) {
        const Eigen::Map<const Eigen::ArrayXf, 0, Eigen::InnerStride<2>> values(
            reinterpret_cast<const float*>(x) + axis, count);
        const float low = values.minCoeff(), high = values.maxCoeff();
        for (const float rail : {low, high}) {
            const double on = (values == rail).count();
            const double beside = ((values - rail).abs() < step).count() - on;
            if (on <= beside + 1 || low == high) continue;
            piled += on - beside;
            log_p += log_normal_tail((on - 1 - beside) / std::sqrt(on + beside));
        }
    }
    // The share clipped is about the divergence that it adds, of which sure decisions let a part
    // reach the reading.
    const double share = std::min(1.0, piled / count);
    const double information = std::pow(db_per_log / fit.std_db, 2) / size;
    return {log_best_of(log_p, 16), db_per_log * std::sqrt(share / information) / 2};
}

Evidence gather_evidence(const ScaledWindow& window, simd::Span flat, const Fit& fit,
                         const SnrOptions& options) {
    Evidence evidence{fit.findings, fit.log_p_noise, !(fit.snr_db() > min_snr_db)};
    Findings& findings = evidence.findings;
    const std::size_t count = !fit.resolved()     ? most_checked
                              : in_haste(options) ? checked_in_haste
                                                  : most_checked / 4;
    evidence.log_p_noise = std::max(evidence.log_p_noise, log_p_lopsided_noise(window, flat, fit));
    check_correlation(middle_of(window, flat, count), fit, shows_signal(evidence.log_p_noise),
                      findings);
    check_grid(window, fit, findings);
    findings[Check::rails] = check_rails(window, count, fit);
    findings[Check::outliers] = check_outliers(window, fit);
    findings[Check::eye] = check_eye(fit);
    return evidence;
}

bool has_objection(const Findings& findings) {
    return findings.act(Check::shape) || findings.act(Check::carrier) ||
           findings.act(Check::fine_structure) || findings.act(Check::use_of_points) ||
           findings.act(Check::steadiness);
}

}  // namespace renyi::snr
