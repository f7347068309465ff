// SPDX-License-Identifier: GPL-3.0-or-later
// The APSK figures are those of ETSI EN 302 307, parts 1 (DVB-S2) and 2 (DVB-S2X).
#include "core/snr/model/standard_points.h"

#include <algorithm>
#include <cmath>

namespace renyi::snr {
namespace {

struct Ring {
    int count;
    double radius;
    double first = 0.5;  ///< the first point's angle, in steps between points
};

Points rings(std::initializer_list<Ring> list) {
    Points points;
    for (const auto [count, radius, first] : list) {
        for (int i = 0; i < count; ++i) {
            points.push_back(std::polar(radius, 2 * M_PI * (i + first) / count));
        }
    }
    return points;
}

Points psk(int count) {
    return rings({{count, 1, 0}});
}

/// A grid, less a square of `corner` by `corner` points at each corner.
Points qam(int columns, int rows, int corner = 0) {
    Points points;
    for (int i = 1 - columns; i < columns; i += 2) {
        for (int q = 1 - rows; q < rows; q += 2) {
            if (std::min(std::abs(i), std::abs(q)) < columns - 2 * corner)
                points.emplace_back(i, q);
        }
    }
    return points;
}

/// `points`, and those of a `quadrant` mirrored in both axes.
Points mirrored(const Points& quadrant, Points points = {}) {
    for (const auto point : quadrant) {
        points.insert(points.end(), {point, std::conj(point), -point, -std::conj(point)});
    }
    return points;
}

/// From the first quadrant's I and Q in turn.
Points listed(const std::vector<double>& parts) {
    Points quadrant;
    for (std::size_t i = 0; i < parts.size(); i += 2) quadrant.emplace_back(parts[i], parts[i + 1]);
    return mirrored(quadrant);
}

// Radii are over the innermost ring's.

Points apsk8(double middle, double outer) {
    return mirrored({std::polar(middle, 0.352 * M_PI)}, {1, -1, outer, -outer});
}

Points apsk16(double outer) {
    return rings({{4, 1}, {12, outer}});
}

Points apsk32(double middle, double outer, double first = 0) {
    return rings({{4, 1}, {12, middle}, {16, outer, first}});
}

/// The middle ring's diagonal points lie further out.
Points apsk32_split(double middle, double diagonal) {
    return mirrored({std::polar(middle, M_PI / 12), std::polar(middle, 5 * M_PI / 12)},
                    rings({{4, 1}, {4, diagonal}, {16, 5.6}}));
}

Points apsk64(double third, double outer) {
    return rings({{8, 1}, {16, 2.2}, {20, third}, {20, outer}});
}

Points apsk128(double outer) {
    const double radii[] = {1, 1.715, 2.118, 2.681, 2.75, outer};
    const std::vector<int> angles[] = {
        // in 5040ths of a half turn
        {332, 927, 1593, 2187},
        {242, 1017, 1503, 2278},
        {414, 845, 1673, 2106},
        {427, 834, 1686, 2094},
        {133, 1126, 1393, 2387},
        {111, 330, 528, 732, 929, 1149, 1372, 1590, 1789, 1993, 2190, 2408}};
    Points quadrant;
    for (std::size_t i = 0; i < std::size(radii); ++i) {
        for (const int angle : angles[i])
            quadrant.push_back(std::polar(radii[i], M_PI * angle / 5040));
    }
    return mirrored(quadrant);
}

Points apsk256(std::initializer_list<double> radii) {
    Points points;
    for (const double radius : radii) {
        for (const auto point : rings({{32, radius}})) points.push_back(point);
    }
    return points;
}

std::vector<StandardPoints> make_table() {
    const std::bitset<3> none = 0b000, usual = 0b001, s2x = 0b100, s2 = 0b110;
    const Points eight_and_eight = rings({{8, 1}, {8, 2.19}});
    const Points wide256 = apsk256({1, 1.791, 2.405, 2.98, 3.569, 4.235, 5.078, 6.536});
    return {
        {"bpsk", usual | s2x, {1, -1}},
        {"qpsk", usual | s2, rings({{4, 1}})},
        {"8psk", usual | s2, psk(8)},
        {"16psk", usual, psk(16)},
        {"32psk", none, psk(32)},
        {"ook", usual, {0, 1}},
        {"4pam", usual, qam(4, 1)},
        {"8qam", usual, qam(4, 2)},
        {"16qam", usual, qam(4, 4)},
        {"16apsk", usual | s2, apsk16(2.85)},
        {"32apsk", usual | s2, apsk32(2.84, 5.27)},
        {"32qam", usual, qam(6, 6, 1)},
        {"64qam", usual, qam(8, 8)},
        {"128qam", usual, qam(12, 12, 2)},
        {"256qam", usual, qam(16, 16)},
        {"512qam", usual, qam(24, 24, 4)},
        {"1024qam", usual, qam(32, 32)},
        {"4096qam", none, qam(64, 64)},

        {"16apsk-2/3", usual | s2, apsk16(3.15)},
        {"16apsk-3/4", usual | s2, apsk16(2.85)},
        {"16apsk-4/5", usual | s2, apsk16(2.75)},
        {"16apsk-5/6", usual | s2, apsk16(2.70)},
        {"16apsk-8/9", usual | s2, apsk16(2.60)},
        {"16apsk-9/10", usual | s2, apsk16(2.57)},
        {"32apsk-3/4", usual | s2, apsk32(2.84, 5.27)},
        {"32apsk-4/5", usual | s2, apsk32(2.72, 4.87)},
        {"32apsk-5/6", usual | s2, apsk32(2.64, 4.64)},
        {"32apsk-8/9", usual | s2, apsk32(2.54, 4.33)},
        {"32apsk-9/10", usual | s2, apsk32(2.53, 4.30)},

        {"8apsk-5/9-l", s2x, apsk8(5.32, 6.8)},
        {"8apsk-26/45-l", s2x, apsk8(6.39, 8)},
        {"16apsk-1/2-l", s2x, eight_and_eight},
        {"16apsk-8/15-l", s2x, eight_and_eight},
        {"16apsk-5/9-l", s2x, eight_and_eight},
        {"16apsk-3/5-l", s2x, listed({4718, 2606, 2606, 4718, 12088, 4984, 4984, 12088})},
        {"16apsk-2/3-l", s2x, listed({5061, 2474, 2474, 5061, 12007, 4909, 4909, 12007})},
        {"16apsk-7/15", s2x, apsk16(3.32)},
        {"16apsk-8/15", s2x, apsk16(3.5)},
        {"16apsk-26/45", s2x, apsk16(3.7)},
        {"16apsk-3/5", s2x, apsk16(3.7)},
        {"16apsk-28/45", s2x, apsk16(3.5)},
        {"16apsk-23/36", s2x, apsk16(3.1)},
        {"16apsk-25/36", s2x, apsk16(3.1)},
        {"16apsk-32/45", s2x, apsk16(2.85)},
        {"16apsk-13/18", s2x, apsk16(2.85)},
        {"16apsk-7/9", s2x, apsk16(3.6)},
        {"16apsk-77/90", s2x, apsk16(3.2)},
        {"32apsk-2/3-l", s2x, apsk32(2.85, 5.55, 0.5)},
        {"32apsk-2/3-short", s2x, apsk32(2.84, 5.54, 0.5)},
        {"32apsk-32/45", s2x, apsk32_split(2.6, 2.99)},
        {"32apsk-32/45-short", s2x, apsk32(2.84, 5.26, 0.5)},
        {"32apsk-11/15", s2x, apsk32_split(2.6, 2.86)},
        {"32apsk-7/9", s2x, apsk32_split(2.8, 3.08)},
        {"64apsk-32/45-l", s2x, rings({{16, 1}, {16, 1.88}, {16, 2.72}, {16, 3.95}})},
        {"64apsk-11/15", s2x, rings({{4, 1}, {12, 2.4}, {20, 4.3}, {28, 7}})},
        {"64apsk-7/9", s2x, apsk64(3.6, 5.2)},
        {"64apsk-4/5", s2x, apsk64(3.6, 5.2)},
        {"64apsk-5/6", s2x, apsk64(3.5, 5)},
        {"128apsk-3/4", s2x, apsk128(3.819)},
        {"128apsk-7/9", s2x, apsk128(3.733)},
        {"256apsk-29/45-l", s2x, wide256},
        {"256apsk-31/45-l", s2x, wide256},
        {"256apsk-32/45", s2x, apsk256({1, 1.794, 2.409, 2.986, 3.579, 4.045, 4.6, 5.4})},
        {"256apsk-3/4", s2x, apsk256({1, 1.794, 2.409, 2.986, 3.579, 4.045, 4.5, 5.2})},
        {"256apsk-2/3-l", s2x,
         listed({872,   1390,  871,   1392,  1053,  1494,  1052,  1495,  2844,  1296,  2853,  1309,
                 3228,  867,   3237,  849,   928,   3970,  937,   3973,  1909,  3627,  1938,  3621,
                 3734,  2560,  3799,  2517,  4545,  1251,  4582,  1123,  1054,  5979,  1230,  5949,
                 3016,  5347,  3224,  5236,  4968,  3947,  5231,  3644,  6339,  1702,  6473,  1138,
                 7502,  1138,  6355,  4185,  7325,  2088,  5902,  4857,  4294,  6363,  3744,  6744,
                 1699,  7537,  1091,  7656,  9430,  1100,  9069,  2829,  8177,  4841,  7273,  6160,
                 5707,  7662,  4490,  8461,  2464,  9270,  1088,  9530,  10854, 1139,  10441, 3296,
                 9638,  5407,  8504,  7217,  6961,  8850,  5229,  10037, 3160,  10913, 1124,  11327,
                 13225, 1320,  12742, 3922,  11794, 6376,  10382, 8623,  8555,  10542, 6363,  12064,
                 3929,  13102, 1322,  13631, 16350, 1593,  15776, 4735,  14625, 7740,  12901, 10495,
                 10646, 12876, 7949,  14772, 4907,  16084, 1658,  16747})},
        {"256apsk-11/15-l", s2x,
         listed({732,   899,   736,   898,   947,   2451,  970,   2450,  2574,  733,   2586,  752,
                 2487,  1978,  2523,  1944,  1959,  4045,  1865,  4121,  4435,  1065,  4496,  807,
                 3523,  2915,  3695,  2695,  877,   4997,  742,   5054,  5197,  3331,  5936,  1699,
                 6115,  871,   4747,  3996,  3620,  5258,  3110,  5686,  1670,  6529,  889,   6739,
                 7362,  2279,  7663,  867,   6708,  3859,  6017,  5019,  4932,  6301,  3893,  7143,
                 2350,  7945,  894,   8287,  9269,  943,   8925,  2771,  8273,  4493,  7359,  6043,
                 6150,  7441,  4677,  8579,  2927,  9409,  992,   9847,  11024, 1086,  10649, 3219,
                 9911,  5243,  8807,  7105,  7345,  8743,  5537,  10081, 3446,  11023, 1170,  11517,
                 13187, 1269,  12750, 3775,  11866, 6182,  10525, 8406,  8742,  10355, 6561,  11927,
                 4068,  13027, 1379,  13595, 15977, 1526,  15441, 4545,  14352, 7452,  12701, 10139,
                 10516, 12481, 7867,  14356, 4866,  15660, 1646,  16329})},
    };
}

}  // namespace

const std::vector<StandardPoints>& standard_points() {
    static const std::vector<StandardPoints> table = make_table();
    return table;
}

}  // namespace renyi::snr
