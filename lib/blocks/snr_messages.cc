// SPDX-License-Identifier: GPL-3.0-or-later
#include "blocks/snr_messages.h"

#include <gnuradio/digital/constellation.h>
#include <gnuradio/renyi/candidates.h>
#include <renyi/snr_fields.h>

#include <algorithm>
#include <any>

#include "blocks/report.h"

namespace gr::renyi {

using ::renyi::Constellation;
using ::renyi::FieldKind;
using ::renyi::SnrResult;

namespace {

pmt::pmt_t names_of(const ::renyi::Impairments& impairments) {
    const pmt::pmt_t names = pmt::make_vector(impairments.count(), pmt::PMT_NIL);
    for (int i = 0, next = 0; i < ::renyi::impairment_count; ++i) {
        if (!impairments[i]) continue;
        pmt::vector_set(names, next++, pmt::mp(to_string(static_cast<::renyi::Impairment>(i))));
    }
    return pmt::to_tuple(names);
}

template <FieldKind Kind, class Value>
pmt::pmt_t to_pmt(const Value& value, const std::vector<Constellation>& candidates) {
    if constexpr (Kind == FieldKind::count) {
        return pmt::from_long(value);
    } else if constexpr (Kind == FieldKind::flag) {
        return pmt::from_bool(value);
    } else if constexpr (Kind == FieldKind::status) {
        return pmt::mp(to_string(value));
    } else if constexpr (Kind == FieldKind::cause) {
        return pmt::mp(describe(value));
    } else if constexpr (Kind == FieldKind::impairments) {
        return names_of(value);
    } else if constexpr (Kind == FieldKind::candidate) {
        return pmt::mp(candidates[value].name());
    } else {
        return pmt::from_double(value);
    }
}

/// The value of one result, or a vector of the values of several. Doubles give an f64vector.
template <FieldKind Kind, class Get>
pmt::pmt_t column(const std::vector<SnrResult>& results,
                  const std::vector<Constellation>& candidates, Get get) {
    if (results.size() == 1) return to_pmt<Kind>(get(results[0]), candidates);
    if constexpr (std::is_same_v<decltype(get(results[0])), double>) {
        std::vector<double> values(results.size());
        std::transform(results.begin(), results.end(), values.begin(), get);
        return pmt::init_f64vector(values.size(), values);
    } else {
        pmt::pmt_t values = pmt::make_vector(results.size(), pmt::PMT_NIL);
        for (std::size_t i = 0; i < results.size(); ++i)
            pmt::vector_set(values, i, to_pmt<Kind>(get(results[i]), candidates));
        return values;
    }
}

}  // namespace

std::vector<Constellation> to_candidates(const pmt::pmt_t& message) {
    if (pmt::is_symbol(message)) return ::renyi::candidates(pmt::symbol_to_string(message));
    if (pmt::is_c32vector(message)) return candidates(pmt::c32vector_elements(message));
    if (pmt::is_c64vector(message)) return candidates(pmt::c64vector_elements(message));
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
        return candidates(points);
    }
    if (pmt::is_any(message)) {
        using std::any_cast;  // or Boost's, where PMT uses that
        return candidates(any_cast<digital::constellation_sptr>(pmt::any_ref(message)));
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
    const auto is_ok = [](const SnrResult& r) { return r.status == ::renyi::SnrStatus::ok; };
    ::renyi::for_each_snr_field([&](auto field) {
        using Field = decltype(field);
        const auto get = [](const SnrResult& r) { return r.*Field::member; };
        add_field(report, field.name, column<Field::kind>(results, candidates, get));
    });
    add_field(report, "ok", column<FieldKind::flag>(results, candidates, is_ok));
    add_field(report, "offset", pmt::from_uint64(offset));
    add_field(report, "length", pmt::from_long(static_cast<long>(length)));
    // Each field went in at the front, and a printed report should start with the reading.
    pmt::pmt_t ordered = pmt::make_dict();
    for (; !pmt::is_null(report); report = pmt::cdr(report))
        ordered = pmt::dcons(pmt::car(report), ordered);
    return ordered;
}

}  // namespace gr::renyi
