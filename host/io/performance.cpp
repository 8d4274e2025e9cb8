// A table of blendshape weights as a clip.

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "core/frame_rate.hpp"
#include "files/table.hpp"
#include "files/text.hpp"
#include "pliant/asset.hpp"
#include "pliant/io.hpp"
#include "rig/clips.hpp"
#include "rig/name_match.hpp"

namespace pliant::io {
namespace {

/// What Live Link Face and the phones that it runs on record at.
constexpr double kCaptureFps = 60;

/// Hours, minutes, seconds and frames, which may have a fraction.
std::array<double, 2> seconds_and_frames(const Row& row, std::size_t column) {
  std::string text = row.has(column) ? row.cells[column] : "";
  std::ranges::replace(text, ';', ':');
  std::ranges::replace(text, ',', '.');
  std::vector<double> fields;
  for (const auto field : std::views::split(text, ':')) {
    fields.push_back(parse_number({field.begin(), field.end()}).value_or(-1));
  }
  if (fields.size() != 4 || !(std::ranges::min(fields) >= 0 && std::ranges::max(fields) < 1000)) {
    fail("{}: {} is no timecode, which looks like 13:05:22:14", row.place(), excerpt(text));
  }
  return {3600 * fields[0] + 60 * fields[1] + fields[2], fields[3]};
}

class TakeReader {
 public:
  TakeReader(const Table& table, const Asset& character) : table_(table), character_(character) {
    for (Index s = 0; s < character.blendshapes.size(); ++s) {
      if (character.blendshapes[s].in_between_of == kNoIndex) {
        shapes_[rig::shape_key(character.blendshapes[s].name)].push_back(s);
      }
    }
    const auto known = [&](const Table::Heading& heading) {
      return std::ranges::count_if(
          heading.row.cells, [&](const std::string& cell) { return shapes_.contains(rig::shape_key(cell)); });
    };
    const auto header = std::ranges::max_element(table.headings(), {}, known);
    if (header == table.headings().end() || known(*header) == 0) {
      fail("{}: no column is named for a blendshape of {}; pliant info lists those", table.name(),
           character.mesh.name);
    }
    names_ = header->row.cells;
    while (names_.back().empty()) names_.pop_back();
    // Face Cap names only its shapes. Each row has its milliseconds, then the head and the eyes, and then
    // those.
    if (names_[0] == "bs") {
      constexpr std::size_t kHeadAndEyes = 10;
      names_.insert(names_.begin() + 1, kHeadAndEyes, "");
      names_.insert(names_.begin() + 1, "ms");
      names_[0].clear();
    }
  }

  Clip read(std::optional<double> fps, Notes& notes) {
    Clip clip{.tracks = {}};
    std::vector<std::size_t> columns;
    std::vector<std::string> unused;
    std::map<std::string, std::size_t> seen;
    for (std::size_t c = 0; c < names_.size(); ++c) {
      const std::string key = rig::shape_key(names_[c]);
      const auto shapes = shapes_.find(key);
      if (shapes == shapes_.end() || key.empty()) {
        if (!key.empty() && !is_about_time(key)) unused.push_back(names_[c]);
        continue;
      }
      if (!seen.emplace(key, c).second) {
        fail("{}: {} and {} are one shape", table_.name(), names_[seen[key]], names_[c]);
      }
      for (const Index shape : shapes->second) {
        clip.tracks.push_back({shape, Track::Property::kWeight});
        columns.push_back(c);
      }
    }
    const std::vector<double> times = read_times(fps, clip);
    table_.for_each_row([&](const Row& row) {
      for (std::size_t k = 0; k < columns.size(); ++k) {
        clip.tracks[k].values.push_back(row.number(columns[k], names_[columns[k]]));
      }
    });
    finish(times, clip, notes);
    if (!unused.empty()) {
      notes.push_back(
          remark(fmt::format("{}: {} has no blendshape for {}", table_.name(), character_.mesh.name,
                             one_line(fmt::format("{}", fmt::join(unused, ", "))))));
    }
    return clip;
  }

 private:
  struct Unit {
    std::string_view names;
    /// 0 for frames, and below that for timecodes.
    double seconds;
  };
  static constexpr std::array<Unit, 4> kUnits{{{" timecode tc ", -1},
                                               {" time seconds times timesec timestamp t ", 1},
                                               {" ms timems milliseconds timestampms ", 0.001},
                                               {" frame frames framenumber frameindex ", 0}}};

  static bool is_called(const Unit& unit, const std::string& key) {
    return unit.names.find(' ' + key + ' ') != std::string_view::npos;
  }
  static bool is_about_time(const std::string& key) {
    return key == "blendshapecount" ||
           std::ranges::any_of(kUnits, [&](const Unit& unit) { return is_called(unit, key); });
  }

  /// From 0 on. Without a column for it, each row is a frame.
  std::vector<double> read_times(std::optional<double> fps, Clip& clip) const {
    std::optional<std::size_t> column;
    double unit = 0;
    for (const Unit& each : kUnits) {
      const auto found = std::ranges::find_if(
          names_, [&](const std::string& name) { return is_called(each, rig::bare_name(name)); });
      if (column || found == names_.end()) continue;
      column = found - names_.begin();
      unit = *column < table_.contents().size() && table_.contents()[*column].numbers == 0
                 ? -1
                 : std::abs(each.seconds);
    }
    std::vector<std::array<double, 2>> stamps;
    table_.for_each_row([&](const Row& row) {
      const double number =
          !column || unit < 0 ? static_cast<double>(stamps.size()) : row.number(*column, "time");
      stamps.push_back(unit < 0 ? seconds_and_frames(row, column.value())
                                : std::array{unit * number, unit == 0 ? number : 0});
    });
    const double rate = fps.value_or(unit < 0 ? rate_of(stamps) : kDefaultFps);
    if (unit <= 0 || fps) clip.fps = rate;
    std::vector<double> times;
    double day = 0;
    table_.for_each_row([&](const Row& row) {
      const auto [seconds, frames] = stamps[times.size()];
      // A take may run past midnight.
      if (unit < 0 && !times.empty() && stamps[times.size() - 1][0] - seconds > 86'000) day = 86'400;
      const double time = day + (seconds - stamps[0][0]) + (frames - stamps[0][1]) / rate;
      if (!times.empty() && time < times.back()) {
        fail("{}: its time is before that of the row above", row.place());
      }
      times.push_back(time);
    });
    return times;
  }

  /// The least usual rate that has the highest frame of these timecodes, if they pass a whole second.
  static double rate_of(std::span<const std::array<double, 2>> stamps) {
    const double highest = std::ranges::max(std::views::elements<1>(stamps));
    for (const double rate : {24.0, 25.0, 30.0, 50.0, 60.0, 100.0, 120.0}) {
      if (highest < rate && (stamps.back()[0] != stamps[0][0] || rate >= kCaptureFps)) return rate;
    }
    return std::floor(highest) + 1;
  }

  /// Of rows at one time, the last counts.
  void finish(std::span<const double> times, Clip& clip, Notes& notes) const {
    // Some programs count weights up to 100.
    constexpr double kMostWeight = 5;
    double most = 0;
    for (const Track& track : clip.tracks) most = std::max(most, std::ranges::max(track.values));
    if (most > kMostWeight) {
      notes.push_back(remark(
          fmt::format("{}: its weights reach {:g}, so they are taken for per cent", table_.name(), most)));
    }
    for (Track& track : clip.tracks) {
      const std::vector<double> values = std::exchange(track.values, {});
      for (std::size_t k = 0; k < times.size(); ++k) {
        if (k + 1 < times.size() && times[k + 1] == times[k]) continue;
        track.times.push_back(times[k]);
        track.values.push_back(most > kMostWeight ? values[k] / 100 : values[k]);
      }
    }
    clip.duration = times.back();
  }

  const Table& table_;
  const Asset& character_;
  std::map<std::string, std::vector<Index>> shapes_;
  std::vector<std::string> names_;
};

}  // namespace
}  // namespace pliant::io

pliant::Notes pliant::add_performance(Asset& character, const std::filesystem::path& table,
                                      std::optional<double> fps) {
  if (fps) check_fps(*fps);
  if (character.blendshapes.empty()) {
    fail("{}: it has no blendshapes for {} to play; pliant transfer --blendshapes gives it some",
         character.mesh.name, table.string());
  }
  Notes notes;
  const io::Table rows(table, {});
  Clip clip = io::TakeReader(rows, character).read(fps, notes);
  clip.name = table.stem().string();
  rig::add_clip(character.clips, std::move(clip), table.string(), notes);
  std::ranges::rotate(character.clips, character.clips.end() - 1);
  return notes;
}
