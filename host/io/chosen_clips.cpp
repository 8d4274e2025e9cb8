#include "io/chosen_clips.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/fail.hpp"
#include "io/text.hpp"

namespace pliant::io {
namespace {

using Names = std::vector<std::string>;

Names clips_in(const Path& path) {
  const Format* const format = find_format(path);
  std::error_code error;
  return format != nullptr && format->clips != nullptr && std::filesystem::exists(path, error)
             ? format->clips(path)
             : Names();
}

/// Without a sequence's number.
std::string stem_of(const Path& path) {
  std::string stem = path.stem().string();
  if (const std::size_t mark = stem.find_first_of("%*"); mark != std::string::npos) {
    stem.resize(stem.find_last_not_of("._-%*", mark) + 1);
  }
  return stem.empty() ? "animation" : stem;
}

/// The size of `names` if `take` is neither one of them nor the number of one.
std::size_t place_of(const Names& names, const std::string& take) {
  const auto named = static_cast<std::size_t>(std::ranges::find(names, take) - names.begin());
  return named < names.size()
             ? named
             : std::min(static_cast<std::size_t>(parse_integer(take).value_or(-1)), names.size());
}

/// A word that picks clip `c`, even where two have one name.
std::string take_of(const Names& names, std::size_t c) {
  std::string take = place_of(names, names[c]) == c && !names[c].empty() ? names[c] : std::to_string(c);
  while (place_of(names, take) != c) take = fmt::format("0{}", take);
  return take;
}

/// Where files have a clip each, as Mixamo's do, it is their own names that tell them apart.
std::vector<ChosenClip> all_clips(const std::vector<Path>& paths) {
  std::vector<ChosenClip> all;
  for (const Path& path : paths) {
    const Names names = clips_in(path);
    if (names.empty()) all.push_back({stem_of(path), {path}, ""});
    for (std::size_t c = 0; c < names.size(); ++c) {
      const bool by_file = (names.size() == 1 && paths.size() > 1) || names[c].empty();
      all.push_back({by_file ? stem_of(path) : names[c], {path}, take_of(names, c)});
    }
  }
  return all;
}

}  // namespace

std::vector<ChosenClip> choose_clips(const std::vector<Path>& paths, const ReadOptions& options) {
  if (!options.clip.empty() && !options.clips.empty()) fail("give one clip or a list of them, and not both");
  const Names asked = options.clips.empty() ? Names{options.clip} : options.clips;
  if (asked.size() == 1 && asked[0] != "all") return {{"", paths, asked[0]}};
  if (options.blendshapes) fail("--blendshapes reads no clips, so it does not go with several");

  std::vector<ChosenClip> all = all_clips(paths);
  Names names(all.size());
  std::ranges::transform(all, names.begin(), &ChosenClip::name);
  // A clip that is called "all" is that clip.
  if (asked.size() == 1) {
    return std::ranges::find(all, "all", &ChosenClip::take) == all.end()
               ? all
               : std::vector<ChosenClip>{{"", paths, "all"}};
  }
  std::vector<ChosenClip> chosen;
  for (const std::string& word : asked) {
    if (const std::size_t place = place_of(names, word); place < all.size()) {
      chosen.push_back(all[place]);
    } else if (paths.size() == 1 && !all[0].take.empty()) {
      // The file's reader knows words such as A+B, and refuses any other.
      chosen.push_back({word, paths, word});
    } else {
      fail("there is no clip {}; the files have {}", excerpt(word),
           one_line(fmt::format("{}", fmt::join(names, ", "))));
    }
  }
  return chosen;
}

std::string name_of_clip(const Path& path, const std::string& take) {
  const Names names = clips_in(path);
  const std::size_t place = take.empty() ? 0 : place_of(names, take);
  if (place >= names.size()) return names.empty() || take.empty() ? stem_of(path) : take;
  // One that has no name is listed under its number.
  return names[place].empty() || names[place] == std::to_string(place) ? stem_of(path) : names[place];
}

}  // namespace pliant::io
