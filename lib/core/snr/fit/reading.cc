// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/reading.h"

#include "core/snr/fit/plain.h"

namespace renyi::snr {
namespace {

/// Of the log of the model's error over its signal, by the delta method.
double log_variance(const Scoring& scoring, const Terms& terms, const WarpMoments& moments) {
    const double ratio = terms.error_ratio(moments);
    Parameters gradient = Parameters::Zero();
    for (int k = 0; k < simd::parameter::count; ++k) {
        if (!scoring.is_free(k)) continue;
        const double small = 1e-3 / std::sqrt(scoring.information(Parameters::Unit(k)));
        Terms moved = terms;
        moved.move(Parameters::Unit(k) * small, moments);
        gradient[k] = std::log(moved.error_ratio(moments) / ratio) / small;
    }
    return scoring.variance(gradient);
}

}  // namespace

void read_stretch(simd::Span x, const Pass& pass, const Followed& followed,
                  const Alphabet& alphabet, Stretch& stretch) {
    float *re = pass.samples.scores[0], *im = pass.samples.scores[1],
          *gains = pass.samples.scores[2];
    TrackBuffer().turn_back(x, stretch.track, re, im);
    stretch.track.write_gains(x.size, gains);
    std::complex<double> cross;
    double received = 0, sent = 1e-30, faded = 1e-30;
    for (std::size_t i = 0; i < x.size; ++i) {
        const std::complex<double> y(re[i], im[i]),
            s(pass.samples.symbol_re[i], pass.samples.symbol_im[i]);
        const double gain = gains[i];
        received += pass.samples.weight[i] * std::norm(y);
        cross += gain * y * std::conj(s);
        sent += gain * gain * pass.samples.symbol_power[i];
        faded += gain * gain * pass.samples.weight[i];
    }
    const Terms& terms = stretch.terms;
    const double kept = pass.errors.samples;
    // Each real parameter takes half a sample's noise, and one of a walk half as much.
    const double taken = std::min(1 + followed.parameters - followed.wander / 2, kept) / 2;
    const double wanted = std::norm(cross) / sent;
    const double error = std::max(received - wanted, 1e-7 * wanted) / kept;
    const double unseen = std::min(error, terms.random_power()) * taken / (kept - taken);
    stretch.error = error + unseen;
    stretch.signal = std::max(wanted / kept - unseen, 1e-9 * error);
    // As in the plain fit, the signal is the points' mean power, not that of this stretch's draw.
    const double drawn = sent / faded;
    if (!alphabet.points.empty() && std::abs(to_db(drawn)) < tolerable_db) stretch.signal /= drawn;
    stretch.samples = x.size - aside_in(x);
    stretch.outliers = pass.outliers() * stretch.samples / pass.used;

    const double known = (1 + 2 * stretch.error / stretch.signal) / std::max(kept - 2, 1.0);
    stretch.log_variance =
        alphabet.points.empty()
            ? known
            : std::max(known, log_variance(pass.scoring, terms, alphabet.moments));

    // A term was picked from many, so each of its parameters pays twice.
    const double chosen = pass.scoring.free_count() - 3 + 4.0 * terms.echoes.size() +
                          3.0 * terms.tones.size() + (terms.has(Check::impulses) ? 2 : 0);
    stretch.log_likelihood = pass.log_likelihood * stretch.samples -
                             price_per_parameter * (followed.parameters + 2 * chosen);
}

}  // namespace renyi::snr
