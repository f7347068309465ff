// SPDX-License-Identifier: GPL-3.0-or-later
#include <renyi/pool.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

namespace renyi {
namespace {

using Window = SnrPool::Window;

/// The part of the false-alarm budget that the test of the windows together gets. It is the
/// smaller, because its false alarm would bury a beacon under the noise between its bursts.
constexpr double together_share = 0.1;
/// A median reads a weak signal only if most windows hold it. Their median p-value must then be at
/// most this, which also keeps a slight error in a million p-values from passing for a signal.
constexpr double leaning_pvalue = 0.25;
/// How often one window's checks may raise a false alarm.
constexpr double window_false_alarm = 0.01;
/// A share of the samples too small to be worth naming: a hundred times what noise alone loses.
constexpr double negligible_fraction = 1e-4;
constexpr double db_per_log = 4.342944819032518;
constexpr double pi = 3.141592653589793;

/// Some of a pool's windows, in their order.
class Group {
public:
    explicit Group(const std::deque<Window>& all) : d_all(&all), d_holds(all.size(), true) {}

    template <class Test>
    Group where(Test test) const {
        Group part = *this;
        for_each([&](std::size_t i, const Window& window) { part.d_holds[i] = test(window); });
        return part;
    }

    template <class Visit>
    void for_each(Visit visit) const {
        std::size_t i = 0;
        for (const Window& window : *d_all) {
            if (d_holds[i]) visit(i, window);
            ++i;
        }
    }

    std::size_t size() const { return std::count(d_holds.begin(), d_holds.end(), true); }
    const std::vector<bool>& members() const { return d_holds; }

    /// One field's values in rising order, without the NaNs.
    template <class T>
    std::vector<T> sorted(T Window::*field) const {
        std::vector<T> values;
        values.reserve(size());
        for_each([&](std::size_t, const Window& window) {
            if (!std::isnan(window.*field)) values.push_back(window.*field);
        });
        std::sort(values.begin(), values.end());
        return values;
    }

    /// The windows that have a field's commonest value. The group must not be empty.
    template <class T>
    Group commonest(T Window::*field) const {
        std::map<T, std::size_t> counts;
        for_each([&](std::size_t, const Window& window) { ++counts[window.*field]; });
        const T value = std::max_element(counts.begin(), counts.end(), [](auto& a, auto& b) {
                            return a.second < b.second;
                        })->first;
        return where([&](const Window& window) { return window.*field == value; });
    }

    std::size_t middle() const {
        std::size_t before = size() / 2, found = 0;
        for_each([&, seen = std::size_t{0}](std::size_t i, const Window&) mutable {
            if (seen++ == before) found = i;
        });
        return found;
    }

private:
    const std::deque<Window>* d_all;
    std::vector<bool> d_holds;
};

template <class T>
double median(const std::vector<T>& sorted) {
    if (sorted.empty()) return SnrResult::unknown;
    return sorted[(sorted.size() - 1) / 2] / 2.0 + sorted[sorted.size() / 2] / 2.0;
}

/// Fisher's test. In noise the sum of n values of -log p is Gamma(n), whose cube root is nearly
/// normal (Wilson and Hilferty).
double pvalue_together(const std::vector<float>& sorted) {
    if (sorted.empty() || median(sorted) > leaning_pvalue) return 1;
    double sum = 0;
    for (const double p : sorted) sum -= std::log(p);
    const auto count = static_cast<double>(sorted.size());
    const double variance = 1 / (9 * count);
    return std::erfc((std::cbrt(sum / count) - 1 + variance) / std::sqrt(2 * variance)) / 2;
}

struct Detection {
    double highest = -1;  ///< the windows of the signal are those with a p-value up to this
    double pvalue = 1;    ///< of there being no signal in any window
};

Detection detect(std::vector<float> sorted) {
    const auto count = static_cast<double>(sorted.size());
    const double singly_share = count > 1 ? 1 - together_share : 1;
    Detection found;
    std::ptrdiff_t picked = 0, rank = 0;
    for (const double p : sorted) {
        // The least of these adjusted p-values is Simes's, for the whole pool.
        const double adjusted = p * count / static_cast<double>(++rank) / singly_share;
        found.pvalue = std::min(found.pvalue, adjusted);
        if (adjusted > pool_false_alarm) continue;
        picked = rank;
        found.highest = p;
    }
    sorted.erase(sorted.begin(), sorted.begin() + picked);
    const double together = pvalue_together(sorted) / together_share;
    found.pvalue = std::min(found.pvalue, together);
    if (together <= pool_false_alarm) found.highest = 1;
    return found;
}

/// Whether `count` of `total` windows is three standard deviations more than false alarms give.
bool beyond_chance(std::size_t count, std::size_t total) {
    const double expected = window_false_alarm * static_cast<double>(total);
    return static_cast<double>(count) > expected + 3 * std::sqrt(expected);
}

/// The standard error of the median of readings that each have the standard error `own`.
double median_std_db(const std::vector<double>& sorted, double own) {
    if (sorted.size() < 2) return own;
    const auto count = static_cast<double>(sorted.size());
    // A signal that varies spreads the readings by more. What counts is their density within the
    // median's own 95% interval of ranks, here as the deviation of a Gaussian that is as dense.
    const auto low = static_cast<std::size_t>(std::max(count / 2 - std::sqrt(count), 0.0));
    const std::size_t high = sorted.size() - 1 - low;
    const double density = static_cast<double>(high - low) / count / (sorted[high] - sorted[low]);
    const double spread = std::fmax(own, 1 / (density * std::sqrt(2 * pi)));
    // The windows share a bias of second order in their error, which no number of them removes.
    const double bias = std::min(own, own * own / db_per_log / 2);
    return std::fmax(spread * std::sqrt((count > 2 ? pi / 2 : 1) / count), bias);
}

/// The rejected share of a group's samples, if only the windows in `part` had lost any.
double rejected_fraction(const Group& part, const Group& group) {
    double sum = 0;
    for (const double fraction : part.sorted(&Window::rejected_fraction)) sum += fraction;
    const std::size_t known = group.sorted(&Window::rejected_fraction).size();
    return known > 0 ? sum / static_cast<double>(known) : SnrResult::unknown;
}

/// Those that more windows show than chance explains, or for which samples were set aside.
Impairments impairments(const Group& group) {
    Impairments named;
    for (int i = 0; i < impairment_count; ++i) {
        const Group seen = group.where([&](auto& w) { return (w.impairments >> i & 1) != 0; });
        const auto kind = static_cast<Impairment>(i);
        const bool sets_aside = kind == Impairment::impulses || kind == Impairment::gaps ||
                                kind == Impairment::clipping;
        named[i] = beyond_chance(seen.size(), group.size()) ||
                   (sets_aside && rejected_fraction(seen, group) > negligible_fraction);
    }
    return named;
}

void take_medians(const Group& group, SnrResult& result) {
    result.signal_power = median(group.sorted(&Window::signal_power));
    result.std_db = median(group.sorted(&Window::std_db));
    const std::vector<double> readings = group.sorted(&Window::snr_db);
    result.snr_db = median(readings);
    result.noise_power = result.signal_power * std::exp(-result.snr_db / db_per_log);
    if (result.status != SnrStatus::no_signal)
        result.std_db = median_std_db(readings, result.std_db);
}

bool is_refused(const Window& window) {
    return window.status == SnrStatus::mismatch;
}

/// The pooled status, and the windows that it stands for.
std::pair<SnrStatus, Group> verdict(const Group& all, const Group& tested, const Group& signal) {
    const Group refused = signal.where(is_refused), read = signal.where(std::not_fn(is_refused));
    if (refused.size() > read.size()) return {SnrStatus::mismatch, refused};
    if (read.size() > 0) return {SnrStatus::ok, read};
    // Samples can be refused without looking like a signal, as clipped noise is.
    const Group others = tested.where(is_refused);
    if (beyond_chance(others.size(), tested.size())) return {SnrStatus::mismatch, others};
    const Group quiet =
        all.where([](auto& w) { return w.status != SnrStatus::invalid && !is_refused(w); });
    if (quiet.size() > 0) return {SnrStatus::no_signal, quiet};
    return {SnrStatus::invalid, all};
}

/// Writes the fields that pool over those of `base(typical)`.
template <class Base>
PooledSnr pool_windows(const std::deque<Window>& windows, Base base) {
    if (windows.empty()) return {};
    const Group all(windows);
    const Group tested = all.where(
        [](auto& w) { return w.status != SnrStatus::invalid && w.cause != SnrCause::silence; });
    const Detection found = detect(tested.sorted(&Window::pvalue));
    const auto [status, group] =
        verdict(all, tested, tested.where([&](auto& w) { return w.pvalue <= found.highest; }));
    const bool has_reading = status == SnrStatus::ok;
    const std::size_t typical =
        (has_reading ? group.commonest(&Window::constellation) : group.commonest(&Window::cause))
            .middle();

    SnrResult result = base(typical);
    result.status = status;
    result.constellation = windows[typical].constellation;
    result.eye = windows[typical].eye;
    result.cause = has_reading ? SnrCause::none : windows[typical].cause;
    if (!has_reading && result.cause == SnrCause::none) result.cause = SnrCause::noise;
    result.pvalue = status == SnrStatus::invalid ? SnrResult::unknown : found.pvalue;
    result.impairments = impairments(group);
    result.rejected_fraction = rejected_fraction(group, group);
    result.snr_db = result.std_db = result.signal_power = result.noise_power = SnrResult::unknown;
    if (has_reading || status == SnrStatus::no_signal) take_medians(group, result);
    if (has_reading && result.snr_db >= max_snr_db) result.status = SnrStatus::above_range;
    return {result, has_reading ? group.members() : std::vector<bool>(windows.size()), typical};
}

Window kept(const SnrResult& result) {
    return {result.snr_db,
            result.signal_power,
            static_cast<float>(result.std_db),
            static_cast<float>(std::fmin(result.pvalue, 1)),
            static_cast<float>(result.rejected_fraction),
            static_cast<std::uint32_t>(result.impairments.to_ulong()),
            result.constellation,
            result.status,
            result.cause,
            result.eye};
}

}  // namespace

void SnrPool::add(const SnrResult& result) {
    d_windows.push_back(kept(result));
}

PooledSnr SnrPool::pooled() const {
    return pool_windows(d_windows, [](std::size_t) { return SnrResult{}; });
}

PooledSnr pool(const std::vector<SnrResult>& results) {
    if (results.size() == 1) {
        const SnrStatus status = results[0].status;
        return {results[0], {status == SnrStatus::ok || status == SnrStatus::above_range}, 0};
    }
    std::deque<Window> windows(results.size());
    std::transform(results.begin(), results.end(), windows.begin(), kept);
    return pool_windows(windows, [&](std::size_t typical) { return results[typical]; });
}

}  // namespace renyi
