#include "formats/gltf/expressions.hpp"

#include <algorithm>

#include "rig/name_match.hpp"

namespace pliant::io::gltf {
namespace {

struct Preset {
  /// In VRM 1.0, and in 0.
  std::array<const char*, 2> names;
  std::string_view shapes;
};
constexpr std::array<Preset, 8> kPresets{{{{"blink", "blink"}, " eyeblinkleft eyeblinkright "},
                                          {{"blinkLeft", "blink_l"}, " eyeblinkleft "},
                                          {{"blinkRight", "blink_r"}, " eyeblinkright "},
                                          {{"aa", "a"}, " jawopen "},
                                          {{"lookUp", "lookup"}, " eyelookupleft eyelookupright "},
                                          {{"lookDown", "lookdown"}, " eyelookdownleft eyelookdownright "},
                                          {{"lookLeft", "lookleft"}, " eyelookoutleft eyelookinright "},
                                          {{"lookRight", "lookright"}, " eyelookinleft eyelookoutright "}}};

/// What is under a key, made anew if it is of another type than `blank`.
Json& member(Json& json, const std::string& key, const Json& blank) {
  Json& own = json[key];
  return own.type() == blank.type() ? own : own = blank;
}

class Expressions {
 public:
  Expressions(Json& gltf, Json& vrm, bool is_old) : gltf_(gltf), vrm_(vrm), is_old_(is_old) {}

  void add(std::span<const NewTarget> targets) {
    for (const NewTarget& target : targets) bind(binds_of(target.name, false), target);
    const Json& look = vrm_[is_old_ ? "firstPerson" : "lookAt"];
    const std::string gaze =
        look.is_object() ? JsonView(look, "").text_or(is_old_ ? "lookAtTypeName" : "type") : "";
    if (look.is_null()) vrm_.erase(is_old_ ? "firstPerson" : "lookAt");
    for (const auto& [names, shapes] : kPresets) {
      std::vector<NewTarget> own;
      std::ranges::copy_if(targets, std::back_inserter(own), [&, all = shapes](const NewTarget& target) {
        return all.find(' ' + rig::shape_key(target.name) + ' ') != std::string_view::npos;
      });
      // Eyes that are turned by their joints would turn twice.
      if (own.empty() || (shapes.starts_with(" eyelook") && gaze != "BlendShape" && gaze != "expression")) {
        continue;
      }
      Json& binds = binds_of(names[is_old_ ? 1 : 0], true);
      if (!binds.empty()) continue;
      for (const NewTarget& target : own) bind(binds, target);
    }
  }

 private:
  void bind(Json& binds, const NewTarget& target) const {
    binds.push_back(
        is_old_
            ? Json{{"mesh", gltf_["nodes"][target.node]["mesh"]}, {"index", target.index}, {"weight", 100}}
            : Json{{"node", target.node}, {"index", target.index}, {"weight", 1}});
  }

  Json& binds_of(const std::string& name, bool is_preset) {
    const std::string key = rig::shape_key(name);
    if (!is_old_) {
      Json& all = member(member(vrm_, "expressions", Json::object()), is_preset ? "preset" : "custom",
                         Json::object());
      std::string own = name;
      for (const auto& [other, expression] : all.items()) own = rig::shape_key(other) == key ? other : own;
      return member(member(all, own, Json::object()), "morphTargetBinds", Json::array());
    }
    Json& groups =
        member(member(vrm_, "blendShapeMaster", Json::object()), "blendShapeGroups", Json::array());
    const auto found = std::find_if(groups.begin(), groups.end(), [&](const Json& group) {
      return group.is_object() &&
             rig::shape_key(JsonView(group, "").text_or(is_preset ? "presetName" : "name")) == key;
    });
    Json& group = found != groups.end()
                      ? *found
                      : groups.emplace_back(Json{{"name", name},
                                                 {"presetName", is_preset ? name : "unknown"},
                                                 {"materialValues", Json::array()},
                                                 {"isBinary", false}});
    return member(group, "binds", Json::array());
  }

  Json& gltf_;
  Json& vrm_;
  bool is_old_;
};

}  // namespace

void add_expressions(Json& gltf, std::span<const NewTarget> targets) {
  for (const bool is_old : {false, true}) {
    const Json::json_pointer place(is_old ? "/extensions/VRM" : "/extensions/VRMC_vrm");
    if (!targets.empty() && gltf.contains(place) && gltf[place].is_object()) {
      Expressions(gltf, gltf[place], is_old).add(targets);
    }
  }
}

}  // namespace pliant::io::gltf
