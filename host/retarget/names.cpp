#include "retarget/names.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

namespace pliant::retargeting {
namespace {

/// The first role that has one of a name's words wins.
constexpr std::array<std::pair<Role, std::string_view>, 18> kVocabulary{{
    {Role::kMarker, " end tip leaf nub site effector "},
    {Role::kControl, " ik pole target ctrl control mch "},
    {Role::kTrimming,
     " hair ponytail skirt dress cape cloak cloth coat sleeve scarf ribbon bust breast ear eye horn antler "
     "hat "
     "weapon sword shield prop socket handslot "},
    {Role::kTwist, " twist roll "},
    {Role::kThumb, " thumb "},
    {Role::kIndex, " index "},
    {Role::kMiddle, " middle mid "},
    {Role::kPinky, " pinky pinkie little "},
    {Role::kRing, " ring "},
    {Role::kWing, " wing "},
    {Role::kLower, " forearm lowerarm elbow calf shin knee lowerleg "},
    {Role::kUpper, " arm thigh upleg upperleg "},
    {Role::kEnd, " hand wrist foot ankle "},
    {Role::kCollar, " clavicle collar scapula "},
    {Role::kHead, " head skull "},
    {Role::kNeck, " neck "},
    {Role::kTail, " tail "},
    {Role::kRoot, " root reference "},
}};

/// In lower case. "LHandIndex_01" has l, hand and index.
std::vector<std::string> words_of(std::string_view name) {
  const auto is_upper = [name](std::size_t i) { return i < name.size() && name[i] >= 'A' && name[i] <= 'Z'; };
  const auto is_lower = [name](std::size_t i) { return i < name.size() && name[i] >= 'a' && name[i] <= 'z'; };
  std::vector<std::string> words;
  for (std::size_t i = name.find_last_of(":|") + 1; i < name.size(); ++i) {
    if (!is_upper(i) && !is_lower(i)) continue;
    const bool goes_on =
        is_lower(i) ? is_lower(i - 1) || is_upper(i - 1) : is_upper(i - 1) && !is_lower(i + 1);
    if (!goes_on) words.emplace_back();
    words.back().push_back(is_upper(i) ? static_cast<char>(name[i] - 'A' + 'a') : name[i]);
  }
  return words;
}

}  // namespace

Meaning::Meaning(std::string_view name) {
  std::vector<std::string> words = words_of(name);
  for (std::size_t i = 0, count = words.size(); i < count; ++i) {
    if (words[i] == "l" || words[i] == "left") side = 1;
    if (words[i] == "r" || words[i] == "right") side = -1;
    if (i > 0) words.push_back(words[i - 1] + words[i]);
  }
  for (const auto& [known, list] : kVocabulary) {
    const auto is_listed = [&all = list](const std::string& word) {
      return all.find(' ' + word + ' ') != std::string_view::npos;
    };
    if (std::ranges::none_of(words, is_listed)) continue;
    role = known;
    return;
  }
}

}  // namespace pliant::retargeting
