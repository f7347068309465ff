// SPDX-License-Identifier: GPL-3.0-or-later
#pragma once

#include "core/coherence/channel_buffers.h"

namespace renyi::coherence {

/// How a window is cut into segments, and their spectra into blocks.
///
/// Bins and blocks are counted from the lowest frequency, so 0 Hz is at bin size / 2.
struct Grid {
    Grid() = default;
    /// Segments are long enough to search for delays of up to `reach`.
    Grid(std::size_t samples, std::size_t reach);

    std::size_t samples = 0;
    std::size_t segments = 0;
    std::size_t length = 0;  ///< samples in a segment; the last may have a few less
    std::size_t size = 0;    ///< bins in a segment
    std::size_t block = 0;   ///< bins that share one level

    std::size_t blocks() const { return size / block; }
    std::size_t length_of(std::size_t segment) const {
        return std::min(length, samples - segment * length);
    }
    /// Bins for each independent one.
    double padding() const { return static_cast<double>(size) / static_cast<double>(length); }
    /// In cycles per sample.
    double frequency(double bin) const { return bin / static_cast<double>(size) - 0.5; }
    /// Where a bin is in an FFT's output.
    std::size_t place(std::size_t bin) const {
        return bin < size / 2 ? bin + size / 2 : bin - size / 2;
    }
};

/// A channel's spectrum, whitened so that no spur, hump or filter outweighs the rest of the band.
///
/// The gains depend on the magnitudes alone, so the phases stay as random as they were.
class Spectrum {
public:
    /// The variance of a sum of products of tapered bins, over that of independent ones.
    static constexpr float taper_overlap = 35.0F / 18;

    /// `scores` must outlive the use of this spectrum. They are first multiplied by `turn`, and
    /// `exclude` is in their frequencies before that. Unless `whiten`, they count as flat.
    void take(const Complex* scores, const Grid& grid, const std::vector<Band>& exclude,
              bool whiten, Turn turn = {});

    const Grid& grid() const { return d_grid; }
    /// Whether the scores were white already. samples() then stand for the whitened ones.
    bool flat() const { return d_flat; }
    const Complex* samples() const { return d_samples; }

    /// A segment's bins in the order of an FFT.
    const Complex* raw(std::size_t segment) const { return d_raw.data() + segment * d_grid.size; }
    const Complex* white(std::size_t segment) const {
        return d_flat ? raw(segment) : d_white.data() + segment * d_grid.size;
    }

    /// The mean power of a block's raw bins.
    float level(std::size_t block) const { return d_level[block]; }
    /// White bins over raw ones, on average; 0 where a block holds nothing but leakage.
    float gain(std::size_t block) const { return d_flat ? 1 : d_gain[block]; }
    /// Whether a block's white bins come through a Hann window, to keep out leakage.
    bool tapered(std::size_t block) const { return !d_flat && d_tapered[block] != 0; }
    bool excluded(std::size_t bin) const { return !d_excluded.empty() && d_excluded[bin] != 0; }
    /// How far the exclusion reaches past its bands, in cycles per sample, to take in a spur's
    /// skirts.
    double margin() const { return d_spur_bins / static_cast<double>(d_grid.length); }

    /// Writes the whitened samples or, if `coloured`, the raw ones without the excluded bands.
    void to_samples(bool coloured, Complex* out);

private:
    void transform_segment(std::size_t segment, bool tapered, Complex* out);
    float measure_levels(const Complex* bins);
    double power_near_dc() const;
    bool choose_tapers();
    void whiten_segment(std::size_t segment, bool any_tapered);
    void clear_dc(Complex* bins, std::size_t each_side) const;

    Grid d_grid;
    double d_spur_bins = 0;
    bool d_flat = true;
    bool d_drifts = false;  ///< whether the DC offset does
    const Complex* d_samples = nullptr;
    ComplexBuffer d_turned, d_raw, d_white, d_input, d_output;
    std::vector<float> d_level, d_gain, d_segment_level, d_hann, d_leakage;
    std::vector<char> d_tapered, d_excluded;
};

/// Marks the bins that `bands` cover once they are moved by `shift`, with `margin` more each side.
std::vector<char> bins_within(const std::vector<Band>& bands, std::size_t size, double shift,
                              double margin);

/// The least length that holds `samples` and that is 4, 5, 6 or 7 times a power of two, and a
/// multiple of 32. These are quick to transform, and few enough to keep their plans.
std::size_t transform_size(std::size_t samples);

}  // namespace renyi::coherence
