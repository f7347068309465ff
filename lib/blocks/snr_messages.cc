// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/snr_messages.h"

#include <gnuradio/digital/constellation.h>

#include <any>

#include "blocks/report.h"

namespace gr::renyi {

using ::renyi::Constellation;
using ::renyi::SnrResult;

namespace {

template <class Points>
std::vector<Constellation> listed(const Points& points) {
    return {Constellation({points.begin(), points.end()})};
}

}  // namespace

std::vector<Constellation> to_candidates(const pmt::pmt_t& message) {
    if (pmt::is_symbol(message)) return ::renyi::candidates(pmt::symbol_to_string(message));
    if (pmt::is_c32vector(message)) return listed(pmt::c32vector_elements(message));
    if (pmt::is_c64vector(message)) return listed(pmt::c64vector_elements(message));
    if (pmt::is_vector(message) && pmt::length(message) > 0 &&
        pmt::is_symbol(pmt::vector_ref(message, 0))) {
        std::string names;
        for (std::size_t i = 0; i < pmt::length(message); ++i)
            names += pmt::symbol_to_string(pmt::vector_ref(message, i)) + ",";
        return ::renyi::candidates(names);
    }
    if (pmt::is_vector(message)) {
        std::vector<std::complex<double>> points(pmt::length(message));
        for (std::size_t i = 0; i < points.size(); ++i) {
            points[i] = pmt::to_complex(pmt::vector_ref(message, i));
        }
        return listed(points);
    }
    if (pmt::is_any(message)) {
        using std::any_cast;  // or Boost's, where PMT uses that
        const auto object = any_cast<digital::constellation_sptr>(pmt::any_ref(message));
        if (object && object->dimensionality() == 1) return listed(object->points());
        throw std::invalid_argument("only constellations of dimensionality 1 are supported");
    }
    if (pmt::is_pair(message) && !pmt::is_pair(pmt::cdr(message))) {
        return to_candidates(pmt::is_null(pmt::cdr(message)) ? pmt::car(message)
                                                             : pmt::cdr(message));
    }
    throw std::invalid_argument("expected a name, a complex vector or a constellation object");
}

pmt::pmt_t to_report(const std::vector<SnrResult>& results,
                     const std::vector<Constellation>& candidates, std::uint64_t offset,
                     std::size_t length) {
    pmt::pmt_t report = pmt::make_dict();
    const auto add = [&](const char* key, auto field) {
        if (results.size() == 1) return add_field(report, key, field(results[0]));
        const pmt::pmt_t values = pmt::make_vector(results.size(), pmt::PMT_NIL);
        for (std::size_t i = 0; i < results.size(); ++i)
            pmt::vector_set(values, i, field(results[i]));
        add_field(report, key, values);
    };
    const auto add_number = [&](const char* key, double SnrResult::*field) {
        if (results.size() == 1) return add_field(report, key, pmt::from_double(results[0].*field));
        std::vector<double> values(results.size());
        for (std::size_t i = 0; i < results.size(); ++i) values[i] = results[i].*field;
        add_field(report, key, pmt::init_f64vector(values.size(), values));
    };
    add("standing_still", [](auto& r) { return pmt::from_bool(r.standing_still); });
    add("refined", [](auto& r) { return pmt::from_bool(r.refined); });
    add("lags", [](auto& r) { return pmt::from_long(r.lags); });
    add_number("frequency_ambiguity", &SnrResult::frequency_ambiguity);
    add_number("frequency_offset", &SnrResult::frequency_offset);
    add("constellation", [&](auto& r) { return pmt::mp(candidates[r.constellation].name()); });
    add_number("noise_power", &SnrResult::noise_power);
    add_number("signal_power", &SnrResult::signal_power);
    add_field(report, "length", pmt::from_long(static_cast<long>(length)));
    add_field(report, "offset", pmt::from_uint64(offset));
    add("ok", [](auto& r) { return pmt::from_bool(r.status == ::renyi::SnrStatus::ok); });
    add("status", [](auto& r) { return pmt::mp(to_string(r.status)); });
    add_number("std_db", &SnrResult::std_db);
    add_number("snr_db", &SnrResult::snr_db);
    return report;
}

}  // namespace gr::renyi
