#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "jobs/json.hpp"
#include "pliant/error.hpp"

namespace pliant::studio {

/// On the wire: the length of some JSON in four bytes, the JSON, and then the arrays that it lists.
struct Answer {
  /// `type` is the name of JavaScript's typed array.
  template <class T>
  void add(const char* name, const char* type, std::span<const T> values) {
    json["arrays"].push_back({{"name", name}, {"type", type}, {"bytes", values.size_bytes()}});
    arrays.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
  }

  void note(const Notes& notes) {
    for (const Note& each : notes) {
      json[each.is_warning() ? "warnings" : "remarks"].push_back(std::string(each));
    }
  }

  [[nodiscard]] std::string bytes() {
    json["alerts"] = std::vector<std::string>(alerts.begin(), alerts.end());
    std::string text = jobs::dump(json);
    text.resize((text.size() + 7) / 8 * 8 + 4, ' ');
    const auto length = static_cast<std::uint32_t>(text.size());
    return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text + arrays;
  }

  jobs::Json json{
      {"warnings", jobs::Json::array()}, {"remarks", jobs::Json::array()}, {"arrays", jobs::Json::array()}};
  std::string arrays;
  /// What befell the user's files. Each is said once, whereas a job's notes come with every result.
  Notes alerts;
};

}  // namespace pliant::studio
