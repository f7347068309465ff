// SPDX-License-Identifier: GPL-3.0-or-later
// The same model, with each sample's symbol known.
#include <renyi/snr.h>
#include <renyi/windower.h>

#include <stdexcept>

#include "core/dsp/laws.h"
#include "core/simd/flush_denormals.h"
#include "core/simd/products.h"
#include "core/snr/fit/carrier.h"
#include "core/snr/fit/follow.h"
#include "core/snr/fit/levels.h"
#include "core/snr/fit/term_climb.h"
#include "core/snr/symbol_fit.h"
#include "core/snr/verdict.h"

namespace renyi {

using namespace snr;

namespace {

/// The samples times the conjugate symbols are a line as they stand.
std::vector<Harmonic> first_harmonic(std::size_t count) {
    Harmonic harmonic;
    harmonic.order = 1;
    harmonic.strength = 6.0 / count;  // as weak as can be found, so that every sample is used
    for (int bin = 0; bin + 1 < simd::radius_bins; ++bin)
        harmonic.re[bin] = (bin + 0.5) / bins_per_unit;
    return {harmonic};
}

}  // namespace

class DataAidedEstimator::Impl {
public:
    explicit Impl(bool locked) : d_locked(locked) {}

    /// Fills in `details` too, if given.
    SnrResult estimate(const std::complex<float>* samples, const std::complex<float>* sent,
                       std::size_t count, SymbolFit* details = nullptr);

private:
    ScaledWindow::Limits take_symbols(const std::complex<float>* sent, std::size_t count);
    void find_carrier(std::complex<float> dc, std::vector<Track>& tracks);
    void fit_dc(Track& track);
    /// Fits gain, phase and noise by least squares. Returns the log of the chance that noise fits
    /// as well.
    double start(Stretch& stretch);
    /// The same, with the DC and the phase's track.
    double settle(Stretch& stretch);

    bool d_locked;
    Alphabet d_alphabet;
    ScaledWindow d_window;
    Levels d_levels;
    CarrierSearch d_carrier;
    TermClimb d_climb;
    TrackBuffer d_buffer;
    Phasors d_phasors;
    simd::Planes d_sent, d_work;
};

ScaledWindow::Limits DataAidedEstimator::Impl::take_symbols(const std::complex<float>* sent,
                                                            std::size_t count) {
    const auto symbols = Eigen::ArrayXcf::Map(sent, count).cast<std::complex<double>>();
    const double power = symbols.abs2().mean();
    if (!(power > 0 && std::isfinite(power))) {
        throw std::invalid_argument("the known symbols must be finite, and not all zero");
    }
    d_sent.resize(count);
    const double peak = simd::split(sent, count, 0, 1 / std::sqrt(power), d_sent.re(), d_sent.im());
    d_sent.pad_with_zeros();
    d_alphabet.sent = d_sent.span();

    // A few hundred symbols give the moments well enough for the terms' sizes.
    constexpr std::size_t enough = 512;
    const std::size_t step = count / enough | 1;
    std::vector<simd::Mixture::Point> some;
    for (std::size_t i = 0; i < count; i += step)
        some.push_back({d_sent.re()[i], d_sent.im()[i], 0});
    d_alphabet.moments = warp_moments(some);
    d_alphabet.moments /= d_alphabet.moments(0, 0).real() + 1e-30;
    if (d_alphabet.moments(0, 0) == 0.0) d_alphabet.moments.setOnes();

    // Where the symbols are mostly their mean, the samples' mean is theirs, however large.
    const simd::MeanAndPower moments = simd::moments(d_sent.span());
    const bool has_mean = std::norm(moments.mean) > 0.75;
    // Impulses are judged against the variance, beside which rare symbols lie far out.
    const double farthest = (symbols / std::sqrt(power) - moments.mean).abs2().maxCoeff() /
                            std::max(moments.variance(), 1.0 / count);
    return {std::max(peak, has_mean ? 2 * farthest : farthest) + Outliers().reach,
            has_mean ? from_db(2 * max_snr_db) : 0};
}

void DataAidedEstimator::Impl::find_carrier(std::complex<float> dc, std::vector<Track>& tracks) {
    const simd::Span x = d_levels.flattened(d_window), s = d_sent.span();
    d_work.resize(x.size);
    simd::zero_beyond(x, aside_power, d_work.re(), d_work.im());
    for (std::size_t i = 0; i < x.size; ++i) {
        const auto product =
            (std::complex(d_work.re()[i], d_work.im()[i]) - dc) * std::complex(s.re[i], -s.im[i]);
        d_work.re()[i] = product.real();
        d_work.im()[i] = product.imag();
    }
    d_work.pad_with_zeros();
    constexpr std::size_t steady = 512;
    d_carrier.find(
        d_work.span(), d_levels.runs(), first_harmonic(std::min(x.size, CarrierSearch::stretch)), 1,
        d_locked ? CarrierSearch::Mode::locked : CarrierSearch::Mode::any_offset, tracks);
    // The search works on sums of several samples, which is too coarse for a short preamble.
    for (Track& track : tracks) {
        if (track.found && track.size >= steady) continue;
        const simd::Span part = d_work.span().part(track.begin, track.size);
        track.frequency = d_locked ? 0 : d_phasors.peak_near(part, strongest_line(part).frequency);
        track.drift = track.slope = 0;
        track.constant = track.found = true;
        std::fill(track.phases.begin(), track.phases.end(), 0);
    }
}

/// Near zero offset, the symbols' mean and a DC offset look alike, so the two are fitted together.
void DataAidedEstimator::Impl::fit_dc(Track& track) {
    const simd::Span x = d_window.span().part(track.begin, track.size);
    const simd::Span s = d_sent.span().part(track.begin, track.size);
    const auto map = [&](auto* plane) { return Eigen::ArrayXf::Map(plane, x.size); };
    // The conjugate symbols turned back are the conjugate of the symbols on their carrier.
    d_work.resize(x.size);
    map(d_work.re()) = map(s.re);
    map(d_work.im()) = -map(s.im);
    d_work.pad_with_zeros();
    track.dc = 0;
    d_buffer.turn_back(d_work.span(), track, d_work.re(), d_work.im());
    Eigen::Matrix3cd sums = Eigen::Matrix3cd::Zero();  // of products of 1, symbol and sample
    for (std::size_t i = 0; i < x.size; ++i) {
        const Eigen::Vector3cd row(1, {d_work.re()[i], -d_work.im()[i]}, {x.re[i], x.im[i]});
        if (std::norm(row[2]) < aside_power) sums += row * row.adjoint();
    }
    const double count = sums(0, 0).real() + 1e-30, sent = sums(1, 1).real() + 1e-30;
    const Eigen::Matrix3cd centred = sums - sums.col(0) * sums.row(0) / count;
    const double varying = centred(1, 1).real();
    const auto removed = d_window.removed_mean() / std::sqrt(d_window.unit());
    track.dc = -removed;
    // A steady pilot is its own DC.
    constexpr double least_varying = 0.02;
    if (varying < least_varying * sent) return;
    const auto gain = centred(2, 1) / varying, dc = (sums(2, 0) - gain * sums(1, 0)) / count;
    const double noise = std::max(centred(2, 2).real() - std::norm(gain) * varying, 0.0) / count;
    const double variance = noise / count * sent / varying + 1e-30;
    track.has_dc = Finding{-std::norm(dc + removed) / variance}.significant();
    if (track.has_dc) track.dc = dc;
}

double DataAidedEstimator::Impl::start(Stretch& stretch) {
    Track& track = stretch.track;
    d_work.resize(track.size);
    d_buffer.turn_back(d_window.span().part(track.begin, track.size), track, d_work.re(),
                       d_work.im());
    std::complex<double> cross;
    double received = 1e-30, sent = 1e-30;
    for (std::size_t i = 0; i < track.size; ++i) {
        const std::complex<double> y(d_work.re()[i], d_work.im()[i]);
        const std::complex<double> s(d_sent.re()[track.begin + i], d_sent.im()[track.begin + i]);
        if (std::norm(y) > aside_power) continue;
        cross += y * std::conj(s);
        received += std::norm(y);
        sent += std::norm(s);
    }
    for (double& phase : track.phases) phase += std::arg(cross);
    const double count = stretch.samples = track.size - d_window.aside(track.run());
    const double share = std::clamp(std::norm(cross) / (sent * received), 1e-9, 1 - 1e-6);
    stretch.terms.signal = share * received / sent;
    stretch.terms.width = stretch.error = (1 - share) * received / std::max(count, 1.0);
    stretch.signal = std::max(share * received - stretch.error, 1e-9) / std::max(count, 1.0);
    stretch.log_variance = (1 + 2 * stretch.error / stretch.signal) / std::max(count, 1.0);
    // In noise, the share of the energy that one frequency explains is Beta(1, n - 1). A search
    // tries the equal of about 3n frequencies.
    return log_best_of((count - 1) * std::log1p(-share), d_locked ? 1 : 3.0 * track.size);
}

double DataAidedEstimator::Impl::settle(Stretch& stretch) {
    // What is left of a wrong DC or carrier would pass for a term. Each biases the other.
    constexpr int most_rounds = 12;
    Track& track = stretch.track;
    for (int round = 0;; ++round) {
        fit_dc(track);
        const double log_p = start(stretch);
        if (!shows_signal(log_p) || round == most_rounds) return log_p;
        d_climb.measure(d_window.span().part(track.begin, track.size), d_alphabet, stretch);
        Information information;
        information.phase = 2 * stretch.terms.signal / stretch.terms.width;
        Followed followed;
        follow_phase(track, d_climb.last_pass().pieces->data(), information, std::nullopt,
                     followed);
        if (followed.rise < 1 + followed.wander) return log_p;
    }
}

SnrResult DataAidedEstimator::Impl::estimate(const std::complex<float>* samples,
                                             const std::complex<float>* sent, std::size_t count,
                                             SymbolFit* details) {
    if (count < min_known_symbols) return result_without_fit(SnrCause::too_short, 1);
    check_window(std::max<std::int64_t>(count, min_window), 0, sizeof *samples);
    const simd::FlushDenormals flush;
    const ScaledWindow::Limits limits = take_symbols(sent, count);
    auto content = d_window.load(samples, count, limits);
    if (content == ScaledWindow::Content::samples) {
        if (d_window.mean_in_doubt()) d_window.centre(false);
        content = d_levels.measure(d_window);
    }
    if (content == ScaledWindow::Content::not_finite)
        return result_without_fit(SnrCause::not_finite, 1);
    if (content == ScaledWindow::Content::constant) return result_without_fit(SnrCause::silence, 1);
    if (d_window.mean_in_doubt()) d_window.centre(false);

    std::vector<Track> tracks;
    find_carrier(0, tracks);
    // A DC offset biases the search, so it runs again without one.
    if (!tracks.empty()) {
        fit_dc(tracks[0]);
        if (tracks[0].dc != 0.0F) find_carrier(tracks[0].dc, tracks);
    }
    Fit fit;
    fit.alphabet = &d_alphabet;
    Evidence evidence;
    double surprise = 0;
    for (Track& track : tracks) {
        Stretch& stretch = fit.stretches.emplace_back();
        stretch.track = std::move(track);
        const double log_p = settle(stretch);
        surprise -= log_p;
        if (shows_signal(log_p))
            d_climb.run(d_window.span().part(stretch.track.begin, stretch.track.size), d_alphabet,
                        false, stretch);
    }
    fit.sum_stretches();
    // The log of a mean of n exponentials is 1 / 2n too low.
    fit.noise *= std::exp(0.5 / (count - d_window.aside() - 1.5));
    evidence.log_p_noise = log_chi_square_tail(2 * surprise, 2.0 * tracks.size());  // Fisher's test
    evidence.findings = fit.findings;
    // Known symbols leave no doubt about clipped samples, so they are named and not refused.
    evidence.findings[Check::rails].log_p = check_rails(d_window, count, fit).log_p;
    if (!shows_signal(evidence.log_p_noise)) fit.stretches.clear();
    if (d_locked && fit.stretches.empty()) {
        // The symbols may be there after all, on a carrier that turns.
        const double log_p = std::log(Impl(false).estimate(samples, sent, count).pvalue);
        evidence.findings[Check::carrier] = {log_p, max_std_db};
        if (evidence.findings.act(Check::carrier)) evidence.log_p_noise = log_p;
    }
    if (details != nullptr) describe(d_window, fit, evidence, d_climb, *details);
    return result_of(d_window, fit, evidence, 1, d_locked);
}

DataAidedEstimator::DataAidedEstimator(bool carrier_locked)
    : d_impl(std::make_unique<Impl>(carrier_locked)) {}
DataAidedEstimator::DataAidedEstimator(DataAidedEstimator&&) noexcept = default;
DataAidedEstimator& DataAidedEstimator::operator=(DataAidedEstimator&&) noexcept = default;
DataAidedEstimator::~DataAidedEstimator() = default;

SnrResult DataAidedEstimator::estimate(const std::complex<float>* samples,
                                       const std::complex<float>* sent, std::size_t count) {
    return d_impl->estimate(samples, sent, count);
}

SymbolFit DataAidedEstimator::fit(const std::complex<float>* samples,
                                  const std::complex<float>* sent, std::size_t count) {
    check_window(std::max<std::int64_t>(count, min_window), 0, sizeof *samples);
    SymbolFit fit = blank_fit(count);
    fit.result = d_impl->estimate(samples, sent, count, &fit);
    return fit;
}

}  // namespace renyi
