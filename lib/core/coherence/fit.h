// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/correlation.h"
#include "core/coherence/finding.h"
#include "core/coherence/support.h"

namespace renyi::coherence {

/// How channel b lies against channel a. The phase at w radians per sample is
/// phase - (w - centre) delay, and the errors of the two are independent.
struct Fit {
    Measured phase;
    Measured delay;
    Measured frequency;  ///< what is left in the spectra, in cycles per sample
    double centre = 0;   ///< of the shared signal, in radians per sample
    double spread = 0;   ///< its RMS width
    std::vector<Band> bands;
    /// Errors of the delay, and of the phase at 0 Hz, that cover the other peaks of the correlation
    /// which the data do not rule out. They are 0 if there are none.
    struct Rivals {
        double delay = 0;
        double phase = 0;
    } rivals;
};

/// Samples that are blanked in both channels at one lag add a white term to the cross-spectrum,
/// with that lag for its delay.
struct SharedHoles {
    double lag = 0;
    std::complex<double> product;  ///< per raw bin, over all segments
};

struct FitSettings {
    std::array<SharedHoles, 2> holes;
    /// The product of the channels' improprieties.
    double impropriety = 0;
    bool positive_only = false;
    bool frequency = false;
    /// Whether both channels' levels change, which may make neighbouring bins err alike.
    bool unsteady = false;
    /// The least and the greatest delay of the search.
    std::array<double, 2> searched{};
};

/// Fits delay, phase and frequency by maximum likelihood, with each band weighted by its coherence.
/// The standard errors come from the scatter of the products, so they assume no law for the noise.
class PairFit {
public:
    /// `lead` is where to start, with a delay that is relative to the spectra.
    const Fit& run(const Spectrum& a, const Spectrum& b, const Lead& lead,
                   const FitSettings& settings);

private:
    const Fit& fit_tone(const Lead& lead);
    bool stale() const;
    void take_cells(std::size_t cell);
    void weigh(const std::vector<Stretch>& bands);
    void list_bands(const std::vector<Stretch>& bands);
    void turn(double delay, double phase);
    void leave_sidelobe(std::size_t cell);
    bool weigh_rivals();
    void settle(std::size_t cell, Stretch first);
    void climb(double near_enough);
    void measure_errors();
    void follow_over_time(bool uneven);
    Stretch cells_of(Band band, std::size_t cell) const;

    const Spectrum* d_a = nullptr;
    const Spectrum* d_b = nullptr;
    const FitSettings* d_settings = nullptr;
    /// The delay, and the phase at 0 Hz, that d_sums have had taken out.
    double d_delay = 0;
    double d_phase = 0;
    /// The same for d_cross.
    double d_taken_delay = 0;
    double d_taken_phase = 0;
    CrossSpectrum d_cross;
    std::vector<std::complex<double>> d_sums;
    std::vector<double> d_weights, d_search_weights, d_scatters;
    std::vector<float> d_levels, d_bin_weights;
    Correlation d_correlation;
    Correlation::Peak d_best;
    Support d_support;
    std::vector<Stretch> d_bands;
    TimeProducts d_time;
    Fit d_fit;
};

}  // namespace renyi::coherence
