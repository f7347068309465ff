// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/constellation.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <sstream>
#include <stdexcept>

namespace renyi {
namespace {

using Points = std::vector<std::complex<double>>;

void add_ring(Points& points, int count, double radius, double first_angle) {
    for (int i = 0; i < count; ++i) {
        points.push_back(std::polar(radius, first_angle + 2 * M_PI * i / count));
    }
}

Points psk(int count, double first_angle = 0) {
    Points points;
    add_ring(points, count, 1, first_angle);
    return points;
}

/// A square grid, less a square of `corner` by `corner` points at each corner.
Points qam(int side, int corner = 0) {
    Points points;
    for (int i = 1 - side; i < side; i += 2) {
        for (int q = 1 - side; q < side; q += 2) {
            if (std::min(std::abs(i), std::abs(q)) < side - 2 * corner) points.emplace_back(i, q);
        }
    }
    return points;
}

/// DVB-S2's rings of 4, 12 and (if `outer` is given) 16 points, by radius over the innermost.
Points apsk(double middle, double outer = 0) {
    Points points = psk(4, M_PI / 4);
    add_ring(points, 12, middle, M_PI / 12);
    if (outer > 0) add_ring(points, 16, outer, 0);
    return points;
}

/// Lower case, without the separators that people put in names.
std::string key_of(const std::string& name) {
    std::string key;
    for (const unsigned char c : name) {
        if (std::isspace(c) == 0 && c != '-' && c != '_' && c != '/') {
            key += static_cast<char>(std::tolower(c));
        }
    }
    return key;
}

/// Simplest first: where the samples can't decide, "auto" names the earlier one.
const std::vector<Constellation>& standard() {
    static const std::vector<Constellation> all = [] {
        const std::pair<const char*, Points> table[] = {
            {"bpsk", {1, -1}},
            {"qpsk", psk(4, M_PI / 4)},
            {"8psk", psk(8)},
            {"16psk", psk(16)},
            {"16qam", qam(4)},
            {"16apsk", apsk(2.85)},
            {"32apsk", apsk(2.84, 5.27)},
            {"32qam", qam(6, 1)},
            {"64qam", qam(8)},
            {"128qam", qam(12, 2)},
            {"256qam", qam(16)},
            {"1024qam", qam(32)},
            // Ring ratios by code rate, from ETSI EN 302 307-1.
            {"16apsk-2/3", apsk(3.15)},
            {"16apsk-3/4", apsk(2.85)},
            {"16apsk-4/5", apsk(2.75)},
            {"16apsk-5/6", apsk(2.70)},
            {"16apsk-8/9", apsk(2.60)},
            {"16apsk-9/10", apsk(2.57)},
            {"32apsk-3/4", apsk(2.84, 5.27)},
            {"32apsk-4/5", apsk(2.72, 4.87)},
            {"32apsk-5/6", apsk(2.64, 4.64)},
            {"32apsk-8/9", apsk(2.54, 4.33)},
            {"32apsk-9/10", apsk(2.53, 4.30)},
        };
        std::vector<Constellation> made;
        for (const auto& [name, points] : table)
            made.emplace_back(points, std::vector<double>(), name);
        return made;
    }();
    return all;
}

std::string advice(const std::string& key) {
    const auto has = [&](const char* part) { return key.find(part) != std::string::npos; };
    if (has("oqpsk")) {
        return "OQPSK staggers I and Q. Recover the carrier, delay I by half a symbol, and use "
               "'qpsk'";
    }
    if (has("fsk") || has("msk") || has("cpm")) {
        return "frequency modulations have no fixed points. Compare the power in the signal's band "
               "with that of an empty band instead, for example with robust_power_c";
    }
    if (has("ofdm")) return "equalise the subcarriers, and name the constellation that they carry";
    if (has("pi4") || has("pi2")) {
        return "its turn per symbol acts as a carrier offset. Use 'qpsk' or 'bpsk', with the "
               "carrier search on";
    }
    std::string text = "give an array of points, 'auto', or one of";
    for (const auto& known : standard()) text += " " + known.name();
    return text;
}

}  // namespace

Constellation Constellation::named(const std::string& name) {
    std::string key = key_of(name);
    for (const std::string family : {"qam", "psk", "apsk"}) {  // qam16 for 16qam
        if (key.rfind(family, 0) == 0) key = key.substr(family.size()).append(family);
    }
    if (key == "2psk" || key == "dbpsk") key = "bpsk";
    if (key == "4psk" || key == "4qam" || key == "dqpsk") key = "qpsk";
    for (const auto& known : standard()) {
        if (key_of(known.name()) == key) return known;
    }
    throw std::invalid_argument("unknown constellation '" + name + "': " + advice(key));
}

std::vector<Constellation> candidates(const std::string& names) {
    if (key_of(names) == "auto") return standard();
    std::vector<Constellation> found;
    std::istringstream list(names + ",");
    for (std::string name; std::getline(list, name, ',');) {
        if (found.empty() || !key_of(name).empty()) found.push_back(Constellation::named(name));
    }
    return found;
}

}  // namespace renyi
