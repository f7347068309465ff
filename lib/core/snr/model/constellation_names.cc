// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/constellation.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <regex>
#include <sstream>
#include <stdexcept>

#include "core/snr/model/standard_points.h"

namespace renyi {
namespace {

using snr::standard_points;
using Entries = std::vector<const snr::StandardPoints*>;

/// Lower case, without the separators that people put in names, and in the usual spelling.
std::string key_of(const std::string& name) {
    std::string key;
    for (const unsigned char c : name) {
        if (std::isspace(c) == 0 && c != '-' && c != '_' && c != '/') {
            key += static_cast<char>(std::tolower(c));
        }
    }
    for (const std::string family : {"qam", "psk", "apsk", "pam"}) {  // qam16 for 16qam
        if (key.rfind(family, 0) == 0) key = key.substr(family.size()).append(family);
    }
    if (key == "2psk" || key == "dbpsk" || key == "2pam") return "bpsk";
    if (key == "4psk" || key == "4qam" || key == "dqpsk") return "qpsk";
    return key;
}

template <class Test>
Entries entries_where(const Test& test) {
    Entries found;
    for (const auto& entry : standard_points()) {
        if (test(entry)) found.push_back(&entry);
    }
    return found;
}

Entries with_key(const std::string& key) {
    return entries_where([&](auto& entry) { return key_of(entry.name) == key; });
}

/// The code rates that a plain name has.
Entries rates_of(const std::string& key) {
    return entries_where([&](auto& entry) { return entry.name.rfind(key + "-", 0) == 0; });
}

std::string names_of(const Entries& entries) {
    std::string text;
    for (const auto* entry : entries) text += " " + entry->name;
    return text;
}

std::string advice(const std::string& key) {
    const auto has = [&](const char* part) { return key.find(part) != std::string::npos; };
    if (has("oqpsk") || has("fsk") || has("msk") || has("cpm")) {
        return "it has no fixed points at one sample per symbol. Give the oversampled signal to "
               "waveform_snr, its block, or the command with --symbol-rate";
    }
    if (has("ofdm")) return "equalise the subcarriers, and name the constellation that they carry";
    if (has("pi4") || has("pi2")) {
        return "its turn per symbol acts as a carrier offset. Use 'qpsk' or 'bpsk', with the "
               "carrier search on";
    }
    return "give an array of points, or one of auto dvbs2 dvbs2x" +
           names_of(entries_where(
               [](auto& entry) { return entry.name.find('-') == std::string::npos; })) +
           " 8apsk 64apsk 128apsk 256apsk";
}

/// One constellation, or those of a group.
Entries look_up(const std::string& name) {
    const std::string key = key_of(name);
    for (std::size_t i = 0; i < snr::group_names.size(); ++i) {
        if (key == snr::group_names[i])
            return entries_where([&](auto& entry) { return entry.groups[i]; });
    }
    if (Entries exact = with_key(key); !exact.empty()) return exact;

    const CodedName coded = split_code_rate(name);
    const std::string plain = key_of(coded.name);
    Entries rates = rates_of(plain);
    if (rates.empty() && coded.denominator > 0) return look_up(coded.name);
    if (rates.empty())
        throw std::invalid_argument("unknown constellation '" + name + "': " + advice(key));
    if (coded.denominator == 0) return rates;
    const std::string rate = std::to_string(coded.numerator) + std::to_string(coded.denominator);
    for (const std::string& suffix :
         {key_of(coded.suffix), std::string(coded.suffix.empty() ? "l" : "")}) {
        if (Entries exact = with_key(std::string(plain).append(rate).append(suffix));
            !exact.empty())
            return exact;
    }
    throw std::invalid_argument("unknown constellation '" + name + "': the rings of " + plain +
                                " depend on the code rate, which is one of" + names_of(rates));
}

}  // namespace

CodedName split_code_rate(const std::string& text) {
    constexpr std::size_t longest = 80;  // the matcher recurses on each character
    static const std::regex pattern(
        R"((.*?[^\s_-])[\s_-]*(?:rate|r)?\s*([1-9]\d{0,2})\s*[/_]\s*([1-9]\d{0,2})[\s_-]*(l|short)?\s*)",
        std::regex::icase);
    std::smatch match;
    if (text.size() > longest || !std::regex_match(text, match, pattern)) return {text, 0, 0, ""};
    const int numerator = std::stoi(match[2]), denominator = std::stoi(match[3]);
    if (numerator > denominator) return {text, 0, 0, ""};
    const int common = std::gcd(numerator, denominator);
    return {match[1], numerator / common, denominator / common, match[4]};
}

Constellation Constellation::named(const std::string& name) {
    const Entries entries = look_up(name);
    if (entries.size() > 1) {
        throw std::invalid_argument(
            "'" + name + "' is a choice among several constellations:" + names_of(entries));
    }
    return Constellation(entries[0]->points, {}, entries[0]->name);
}

std::vector<Constellation> candidates(const std::string& names) {
    Entries entries;
    std::istringstream list(names + ",");
    for (std::string name; std::getline(list, name, ',');) {
        if (!entries.empty() && key_of(name).empty()) continue;
        for (const auto* entry : look_up(name)) {
            if (std::count(entries.begin(), entries.end(), entry) == 0) entries.push_back(entry);
        }
    }
    std::vector<Constellation> found;
    for (const auto* entry : entries) {
        const bool has_rate = entry->name.find('-') != std::string::npos;
        const Constellation& sent =
            found.emplace_back(entry->points, std::vector<double>(), entry->name);
        if (!has_rate || sent.unchanged_by({0, 1}, 0)) continue;
        // DVB-S2X's scrambler turns each symbol by random quarter turns, which gives these new
        // points.
        snr::Points scrambled = entry->points;
        for (const auto point : entry->points) scrambled.emplace_back(-point.imag(), point.real());
        found.emplace_back(scrambled, std::vector<double>(), entry->name);
    }
    return found;
}

}  // namespace renyi
