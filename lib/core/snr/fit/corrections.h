// SPDX-License-Identifier: GPL-3.0-or-later
// The terms that are taken out of the samples: their removal, their checks and their steps.
#pragma once

#include "core/dsp/lines.h"
#include "core/snr/fit/terms.h"
#include "core/snr/fit/track.h"

namespace renyi::snr {

/// The posterior errors of one pass, at the input's phase and followed by zeros.
struct Errors {
    simd::Span span;
    double samples;  ///< that have one
    /// Times this, an error is minus the log likelihood's derivative by its sample's conjugate.
    double score_per_error;
    double information;  ///< the mean squared size of that derivative
    double share;        ///< of the information that known symbols would give
    double caution;      ///< more information, which shortens the steps
};

class Corrector {
public:
    /// The furthest echo, in symbols.
    static constexpr int most_lag = 32;

    /// The samples with the terms taken out, valid until the next call. Those at the ends, whose
    /// echoes are unknown, are set aside.
    simd::Span apply(simd::Span x, const Terms& terms);

    /// What the corrections add to each sample's log likelihood by changing volumes.
    static double log_jacobian(const Terms& terms);

    /// Each runs its check on the last samples corrected. If that acts and `admit` is set, it adds
    /// the term. Then it moves the term's parameters, and adds the rise that this should bring.
    Finding step_echoes(const Errors& errors, bool admit, Terms& terms, double& rise);
    Finding step_tones(const Errors& errors, const Track& track, int symmetry, bool admit,
                       Terms& terms, double& rise);

private:
    /// Planes with `most_lag` zeros before their first sample, and after their last.
    struct Guarded {
        void resize(std::size_t count);
        float* re() { return planes.re() + most_lag; }
        float* im() { return planes.im() + most_lag; }
        /// The samples, delayed.
        simd::Span span(int lag = 0) const { return planes.span().part(most_lag - lag, size); }

        simd::Planes planes;
        std::size_t size = 0;
    };

    Guarded d_input, d_output;  ///< with zeros for what is set aside
    simd::Planes d_corrected;
    Phasors d_phasors;
};

}  // namespace renyi::snr
