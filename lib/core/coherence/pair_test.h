// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/finding.h"
#include "core/coherence/peaks.h"
#include "core/coherence/products.h"

namespace renyi::coherence {

/// Tests two whitened channels in the whole band, in bands of every width, and at their peaks.
///
/// A band's sum is a walk in two ways. Its steps over frequency are independent if the channels are
/// stationary, whatever their spectra. Its steps over time are independent if they are white,
/// whatever their levels do. The first ranks the bands and delays cheaply, and the second must
/// confirm the best of them.
class PairTest {
public:
    /// Evidence beyond `ample` in the whole band ends the search.
    explicit PairTest(double ample) : d_ample(ample) {}

    /// Searches for delays of up to `reach`. `impropriety` is the product of the channels' own.
    Finding run(const Spectrum& a, const Spectrum& b, std::size_t reach, double impropriety);

private:
    struct Candidate {
        Stretch cells;
        double delay;
        Walk walk;
        double tries;
        double promise;  ///< the evidence that it has, unless the walk over time has less
    };

    Lead test_whole(std::size_t reach, double impropriety);
    double share_in_step(const Lead& best, const Walk& walk);
    Lead test_bands(std::size_t reach);
    template <class Offer>
    void search_delays(Stretch cells, const Walk& walk, std::size_t points, std::int64_t most,
                       const Offer& offer);
    Lead confirm_best(double impropriety);
    Lead confirm(const Candidate& candidate, double impropriety);
    bool white(Stretch cells) const;
    double over_frequency(Stretch cells, const Walk& walk, double impropriety) const;
    std::size_t live_bins() const;
    double most_evidence() const;

    double d_ample;
    const Spectrum* d_a = nullptr;
    const Spectrum* d_b = nullptr;
    CrossSpectrum d_cross;
    TimeProducts d_time;
    PeakTest d_peaks;
    ComplexBuffer d_cells, d_delays;
    std::vector<Walk> d_before;
    std::vector<Candidate> d_candidates;
};

}  // namespace renyi::coherence
