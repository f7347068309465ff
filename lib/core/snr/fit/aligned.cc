// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/aligned.h"

namespace renyi::snr {

void Aligned::reset(std::size_t room) {
    d_planes.resize(room);
    d_size = 0;
}

void Aligned::add(simd::Span x, const Track& track) {
    float *re = d_planes.re() + d_size, *im = d_planes.im() + d_size;
    d_size += x.size;
    d_buffer.turn_back(x, track, re, im);
    if (track.gains.empty()) return;
    d_gains.resize(x.size);
    track.write_gains(x.size, d_gains.data());
    for (std::size_t i = 0; i < x.size; ++i) {
        const float scale = re[i] * re[i] + im[i] * im[i] > aside_power ? 1 : 1 / d_gains[i];
        re[i] *= scale;
        im[i] *= scale;
    }
}

simd::Span Aligned::kept(std::size_t count) {
    const simd::Span x = span();
    d_kept.resize(std::min(x.size, count));
    std::copy_n(x.re, d_kept.span().size, d_kept.re());
    std::copy_n(x.im, d_kept.span().size, d_kept.im());
    close_up(d_kept);
    d_kept.pad();
    return d_kept.span();
}

double Aligned::power_of(simd::Span x, const Track& track) {
    reset(x.size);
    d_buffer.turn_back(x, track, d_planes.re(), d_planes.im());
    close_up(d_planes);
    return simd::moments(d_planes.span()).power;
}

}  // namespace renyi::snr
