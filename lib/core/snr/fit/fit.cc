// SPDX-License-Identifier: GPL-3.0-or-later
#include "core/snr/fit/fit.h"

namespace renyi::snr {

void Fit::sum_stretches() {
    double samples = 0, variance = 0;
    for (const Stretch& stretch : stretches) samples += stretch.samples;
    signal = noise = random = thermal = outliers = 0;
    powers = {};
    for (const Stretch& stretch : stretches) {
        const double share = stretch.samples / samples;
        signal += share * stretch.signal;
        noise += share * stretch.error;
        variance += std::pow(share * stretch.error, 2) * stretch.log_variance;
        random += share * std::min(stretch.terms.random_power(), stretch.error);
        thermal += share * std::min(stretch.terms.thermal_power(), stretch.error);
        outliers += stretch.outliers;
        findings.merge(stretch.findings, share, stretches.size());
        if (stretch.terms.fitted.none()) continue;
        const Powers own = stretch.terms.powers(alphabet->moments);
        for (int i = 0; i < impairment_count; ++i) powers[i] += share * own[i];
    }
    std_db = db_per_log * std::sqrt(variance) / noise;
    if (!has_terms()) random = thermal = noise;
}

Information Fit::information(double error) const {
    return model->likelihood().information(to_db(signal / (1 + model->mean_ratio()) / error));
}

}  // namespace renyi::snr
