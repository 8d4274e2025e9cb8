#include "studio/migration.hpp"

#include <algorithm>
#include <chrono>
#include <map>

#include "files/input_file.hpp"
#include "files/json.hpp"

namespace pliant::studio {
namespace {

using io::Json;
using io::JsonView;

/// Turns edits that were whole lists into changes to the list before. Throws `InputError` at a damaged one.
class EditConverter {
 public:
  Json operator()(const JsonView& edit) {
    if (edit.raw().is_array()) return {{"handles", change_to("handles", rows(edit, 4))}};
    if (edit.has("pairs")) {
      Json change = change_to("markers", rows(edit["pairs"], 2));
      change["start"] = Json::array();
      return {{"markers", std::move(change)}};
    }
    if (edit.has("switches")) {
      Json flags = Json::array();
      for (const JsonView& flag : edit.list("switches")) flags.push_back(flag.text());
      return {{"switches", change_to("switches", std::move(flags))}};
    }
    if (edit.has("point")) {
      const std::vector<double> at = edit["at"].numbers(3);
      return {{"points", putting({edit["point"].count(), at[0], at[1], at[2]})}};
    }
    if (edit.has("call")) return {{"call", edit["call"].numbers()}};
    const JsonView stroke = edit["stroke"];
    if (!edit.has("flag")) return {{"drawings", putting(Json::array({rows(stroke, stroke.at(0).size())}))}};
    std::ignore = stroke["value"].number();
    std::ignore = stroke["shares"].numbers(stroke["vertices"].numbers().size());
    return {{"flag", edit["flag"].text()}, {"stroke", stroke.raw()}};
  }

 private:
  static Json rows(const JsonView& list, std::size_t width) {
    for (std::size_t row = 0; row < list.size(); ++row) std::ignore = list.at(row).numbers(width);
    return list.raw();
  }

  static Json putting(Json item) {
    return {{"drop", Json::array()}, {"put", Json::array({std::move(item)})}};
  }

  Json change_to(const std::string& name, Json list) {
    Json& last = lists_.try_emplace(name, Json::array()).first->second;
    Json change{{"drop", last}, {"put", list}};
    last = std::move(list);
    return change;
  }

  std::map<std::string, Json> lists_;
};

/// Of an edit as `EditConverter` gives it: the file that it puts to use, if not all edits of its tab do.
std::string file_used_by(const Json& edit) {
  if (edit.contains("flag")) return edit["flag"].get<std::string>() + ".txt";
  if (edit.contains("markers")) return "markers.txt";
  return edit.contains("handles") && !edit["handles"]["put"].empty() ? "handles.txt" : "";
}

std::vector<std::string> stale_files(const Path& list, std::span<const std::string> used) {
  // Version 1 wrote the files after the list, so one that is clearly older missed the last edits.
  const auto listed = std::filesystem::last_write_time(list) - std::chrono::seconds(1);
  const auto is_unused = [&](const std::string& name) {
    if (name == "handles.txt") return used.empty() || used.back() != name;
    return (name == "rigidity.txt" || name == "animation-weight.txt") && std::ranges::count(used, name) == 0;
  };
  std::vector<std::string> stale;
  for (const char* name : {"markers.txt", "rigidity.txt", "animation-weight.txt", "handles.txt", "tool.json",
                           "drawings.ndjson"}) {
    std::error_code error;
    const auto written = std::filesystem::last_write_time(list.parent_path() / name, error);
    if (!error && (written < listed || is_unused(name))) stale.emplace_back(name);
  }
  return stale;
}

}  // namespace

Migration migrate(const Path& list, Notes& notes) {
  constexpr int kEditDepth = 2;
  std::vector<std::string> records;
  const auto id_of = [](std::size_t edit) { return fmt::format("v1-{}", edit); };
  std::vector<std::string> used;
  EditConverter convert;
  bool is_damaged = false;
  // Each edit is taken as it ends, which keeps those before a cut, and holds only one in memory.
  const auto take = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > static_cast<int>(io::kMaxJsonDepth)) fail("it nests too deeply");
    const bool ends = event == Json::parse_event_t::object_end || event == Json::parse_event_t::array_end;
    if (depth != kEditDepth || !ends) return true;
    try {
      Json edit = convert({value, ""});
      used.push_back(file_used_by(edit));
      records.push_back(Json{{"id", id_of(records.size())}, {"edit", std::move(edit)}}.dump());
    } catch (const InputError&) {
      is_damaged = true;
    }
    return false;
  };
  const std::string text = io::read_file(list);
  std::size_t done = 0;
  try {
    const Json rest = Json::parse(text, take);
    JsonView(rest, "").require_version();
    done = JsonView(rest, "")["count"].count(records.size() + 1);
  } catch (const std::exception&) {
    is_damaged = true;
    done = records.size();
  }
  if (is_damaged) {
    notes.emplace_back(fmt::format("{} is damaged, and is kept as it is. {} recovered from it.",
                                   list.string(), counted(records.size(), "edit was", "edits were")));
  }
  for (std::size_t edit = records.size(); edit-- > done;) {
    records.push_back(Json{{"id", id_of(edit) + "-undo"}, {"undo", id_of(edit)}}.dump());
  }
  used.resize(done);
  // Where edits are missing, any file may be all that is left of them.
  return {std::move(records), is_damaged ? std::vector<std::string>() : stale_files(list, used),
          std::ranges::count(used, "markers.txt") > 0};
}

}  // namespace pliant::studio
