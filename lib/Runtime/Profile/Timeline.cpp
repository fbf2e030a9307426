// Each lane is one path, whose height is the number of threads at work. It has a fixed number of
// columns, so a picture's size does not depend on the length of its run.

#include "Core/Metering/Reading.h"
#include "Profile/Judgement.h"
#include "Profile/Pictures.h"
#include "Profile/Wording.h"
#include "pipec/Support/Printable.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace pipec::runtime {
namespace {

constexpr int kMargin = 12, kPlotLeft = 290, kPlotWidth = 640, kWidth = kPlotLeft + kPlotWidth + 40;
constexpr int kLaneHeight = 16, kLanePitch = 21;
constexpr size_t kLongestLabel = 44, kLongestHeading = 135;
/// A close-up shows so many deliveries, if the run has too many to tell apart.
constexpr size_t kCloseUpDeliveries = 8, kMostPlainDeliveries = 48;

const char *colourOf(Work work) {
  switch (work) {
  case Work::Open:
    return "#8c6d31";
  case Work::Read:
  case Work::Inflate:
    return "#2b7bba";
  case Work::Parse:
  case Work::Decode:
    return "#e08214";
  case Work::Resize:
  case Work::Text:
    return "#c9a400";
  case Work::Extern:
    return "#8e5fb5";
  case Work::Generated:
    return "#17a2a2";
  case Work::Transfer:
    return "#c2559c";
  case Work::Step:
    return "#3a9a45";
  case Work::Wait:
    return "#d23b3b";
  default:
    return "#7b8794";
  }
}

/// Text for XML, cut to about `room` characters.
std::string escape(std::string_view bytes, size_t room) {
  std::string shown = printable(bytes), text;
  for (std::string_view rest = shown; !rest.empty(); --room) {
    auto [value, length] = decodeUtf8(rest);
    if (room == 0)
      return text + "...";
    bool isMarkup = value == '<' || value == '>' || value == '&';
    // XML has no place for the last two characters of the first plane.
    text += isMarkup                ? fmt::format("&#{};", value)
            : (value | 1) == 0xFFFF ? "?"
                                    : std::string(rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return text;
}

/// A stretch of the run, with the mean number of threads in each column of each lane.
struct Panel {
  Nanos begin = 0, end = 0;
  std::vector<std::vector<double>> loads;
};

/// Spreads `threadTime` evenly from `begin` to `end`.
void addLoad(const Panel &panel, std::vector<double> &columns, Nanos begin, Nanos end,
             Nanos threadTime) {
  double scale = ratio(kPlotWidth, panel.end - panel.begin),
         threads = ratio(threadTime, end - begin);
  double from = std::max(0.0, (begin - panel.begin) * scale);
  double to = std::min<double>(kPlotWidth, (end - panel.begin) * scale);
  for (int column = static_cast<int>(std::min(from, to)); from < to && column < to; ++column)
    columns[column] +=
        threads * (std::min<double>(to, column + 1) - std::max<double>(from, column));
}

Panel wholeRun(const Chronicle &chronicle, const std::vector<TimelineLane> &lanes) {
  Panel panel{0, std::max<Nanos>(chronicle.length, 1)};
  Nanos step = chronicle.history.binLength();
  for (const TimelineLane &lane : lanes) {
    std::vector<double> &columns = panel.loads.emplace_back(kPlotWidth);
    for (uint32_t account : lane.accounts)
      for (Nanos begin = 0; Nanos time : chronicle.history.binsOf(account)) {
        if (time > 0)
          addLoad(panel, columns, begin, std::min(begin + step, panel.end), time);
        begin += step;
      }
  }
  return panel;
}

Panel closeUp(const History &history, const std::vector<TimelineLane> &lanes, Nanos begin,
              Nanos end) {
  Panel panel{begin, end, {lanes.size(), std::vector<double>(kPlotWidth)}};
  for (const Span &span : history.latestSpans())
    for (size_t lane = 0; span.end > begin && span.begin < end && lane < lanes.size(); ++lane)
      if (std::ranges::count(lanes[lane].accounts, span.account) > 0)
        addLoad(panel, panel.loads[lane], span.begin, span.end, span.end - span.begin);
  return panel;
}

/// When the consumer's latest waits ended, in order.
std::vector<Nanos> findDeliveries(const History &history) {
  std::vector<Nanos> times;
  for (const Span &span : history.latestSpans())
    if (span.account == kWaitAccount && span.end > history.spansFrom())
      times.push_back(span.end);
  std::ranges::sort(times);
  return times;
}

class Picture {
public:
  explicit Picture(const std::vector<TimelineLane> &lanes) : lanes(lanes) {}

  void addHeading(std::string_view text, bool isBold) {
    y += isBold ? 22 : 17;
    add(R"(<text x="{}" y="{}"{}>{}</text>)", kMargin, y, isBold ? R"( font-weight="bold")" : "",
        escape(text, kLongestHeading));
  }

  /// `marks` part the training steps.
  void addPanel(const Panel &panel, std::span<const Nanos> marks, bool showsIdleLanes) {
    std::vector<size_t> shown;
    for (size_t lane = 0; lane < lanes.size(); ++lane)
      if (showsIdleLanes || std::ranges::max(panel.loads[lane]) > 0)
        shown.push_back(lane);
    y += 10;
    int height = static_cast<int>(shown.size()) * kLanePitch;
    addStalls(panel.loads.back(), height);
    addAxis(panel, height);
    for (size_t lane : shown) {
      addLane(lanes[lane], panel.loads[lane]);
      if (lanes[lane].work == Work::Step)
        addMarks(panel, marks);
      y += kLanePitch;
    }
    y += 16;
  }

  std::string finish() && {
    y += 14;
    add(R"(<text x="{}" y="{}" fill="#667">The height of a lane is its threads at work, up to the )"
        "number on the right. In the pale red stretches the consumer waits.</text>",
        kMargin, y);
    return fmt::format(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
        R"(font-family="sans-serif" font-size="11" fill="#1f2933">)"
        "\n"
        R"(<rect width="{0}" height="{1}" fill="#fff"/>)"
        "\n{2}</svg>\n",
        kWidth, y + kMargin, body);
  }

private:
  template <typename... Args>
  void add(fmt::format_string<Args...> format, Args &&...args) {
    body += fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  static double placeOf(const Panel &panel, double time) {
    return kPlotLeft + kPlotWidth * ratio(time - panel.begin, panel.end - panel.begin);
  }

  /// `heightOf` gives that of a column, in whole pixels above `base`.
  template <typename HeightOf>
  void addArea(const std::vector<double> &loads, int base, const char *fill, HeightOf heightOf) {
    std::string path;
    int height = 0, run = 0;
    for (double load : loads) {
      if (int next = heightOf(load); next != height)
        path += fmt::format("h{}v{}", std::exchange(run, 0), std::exchange(height, next) - next);
      ++run;
    }
    if (!path.empty())
      add(R"(<path fill="{}" d="M{} {}{}h{}v{}z"/>)", fill, kPlotLeft, base, path, run, height);
  }

  void addStalls(const std::vector<double> &waits, int height) {
    addArea(waits, y + height, "#fdecec", [&](double load) { return load >= 0.5 ? height : 0; });
  }

  void addAxis(const Panel &panel, int height) {
    constexpr double kMostTicks = 8;
    auto length = static_cast<double>(panel.end - panel.begin);
    double unit = std::pow(10, std::floor(std::log10(length / kMostTicks))), step = unit;
    for (double factor : {2, 5, 10})
      step = length / step > kMostTicks ? factor * unit : step;
    for (int tick = 0; tick * step <= length; ++tick) {
      double x = placeOf(panel, static_cast<double>(panel.begin) + tick * step);
      add(R"(<path stroke="#dde1e6" d="M{0:.1f} {1}v{2}"/>)"
          R"(<text x="{0:.1f}" y="{3}" text-anchor="middle" fill="#667">{4}</text>)",
          x, y, height + 3, y + height + 14, spellSeconds(tick * step * 1e-9));
    }
  }

  void addLane(const TimelineLane &lane, const std::vector<double> &loads) {
    int base = y + kLanePitch - 1;
    // A hand-over between two threads must not halve the scale.
    double most = std::max(1.0, std::ceil(std::ranges::max(loads) - 0.2));
    size_t room = kLongestLabel - std::min(lane.title.size(), kLongestLabel);
    add(R"(<text x="{}" y="{}">{}<tspan dx="6" fill="#667">{}</tspan></text>)", kMargin, base - 4,
        escape(lane.title, kLongestLabel), escape(lane.place, room));
    add(R"(<path stroke="#dde1e6" d="M{} {}.5h{}"/><text x="{}" y="{}" fill="#667">{}</text>)",
        kPlotLeft, base, kPlotWidth, kPlotLeft + kPlotWidth + 8, base - 4, most);
    addArea(loads, base, colourOf(lane.work), [&](double load) {
      constexpr double kLeastLoad = 0.005;
      auto height = static_cast<int>(std::lround(load / most * kLaneHeight));
      return load < kLeastLoad ? 0 : std::clamp(height, 1, kLaneHeight);
    });
  }

  void addMarks(const Panel &panel, std::span<const Nanos> marks) {
    std::string path;
    for (Nanos mark : marks)
      path += fmt::format("M{:.1f} {}v{}", placeOf(panel, static_cast<double>(mark)),
                          y + kLanePitch - 1 - kLaneHeight, kLaneHeight);
    if (!path.empty())
      add(R"(<path stroke="#14451a" d="{}"/>)", path);
  }

  const std::vector<TimelineLane> &lanes;
  std::string body;
  int y = 0;
};

} // namespace

std::string drawTimeline(const Chronicle &chronicle) {
  const RunFigures &run = chronicle.figures;
  std::vector<TimelineLane> lanes = chooseLanes(chronicle);
  Picture picture(lanes);
  picture.addHeading(fmt::format("{} in {} on {}: {} samples/s",
                                 withNoun(run.totals.samples, "sample"),
                                 spellSeconds(run.seconds()), withNoun(run.threads, "thread"),
                                 spellRate(ratio(run.totals.samples, run.seconds()))),
                     /*isBold=*/true);
  picture.addHeading("bottleneck: " + describeBottleneck(run, findBottleneck(run)),
                     /*isBold=*/false);

  std::vector<Nanos> deliveries = findDeliveries(chronicle.history);
  bool isPlain = deliveries.size() <= kMostPlainDeliveries && chronicle.history.spansFrom() == 0;
  picture.addPanel(wholeRun(chronicle, lanes), isPlain ? deliveries : std::vector<Nanos>(),
                   /*showsIdleLanes=*/true);
  if (!isPlain && deliveries.size() > 1) {
    // The end of a run, when the queues drain, is not typical.
    size_t count = std::min(kCloseUpDeliveries + 1, deliveries.size());
    std::span marks = std::span(deliveries).subspan((deliveries.size() - count) / 2, count);
    picture.addHeading(fmt::format("A close-up from {} on", spellSeconds(toSeconds(marks.front()))),
                       /*isBold=*/true);
    picture.addPanel(closeUp(chronicle.history, lanes, marks.front(), marks.back() + 1), marks,
                     /*showsIdleLanes=*/false);
  }
  return std::move(picture).finish();
}

} // namespace pipec::runtime
