#include "io/chosen_clips.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "files/text.hpp"
#include "rig/clips.hpp"
#include "rig/joints.hpp"
#include "rig/objects.hpp"

namespace pliant::io {
namespace {

using Names = std::vector<std::string>;

bool is_animation_file(const Path& path) {
  std::error_code error;
  return find_format(path) != nullptr && std::filesystem::exists(path, error);
}

Names names_of(const AssetFile& file) {
  Names names(file.outline.clips.size());
  std::ranges::transform(file.outline.clips, names.begin(), &Clip::name);
  return names;
}

std::string listed(const Names& names) {
  return names.empty() ? "none" : one_line(fmt::format("{}", fmt::join(names, ", ")));
}

/// By name, by number, or by the action's part of Blender's "Armature|action" if only one has it.
std::optional<std::size_t> place_of(const Names& names, std::string_view word) {
  if (const auto named = std::ranges::find(names, word); named != names.end()) return named - names.begin();
  if (const auto number = static_cast<std::size_t>(parse_integer(word).value_or(-1)); number < names.size()) {
    return number;
  }
  const auto has_action = [end = fmt::format("|{}", word)](const std::string& name) {
    return name.ends_with(end);
  };
  if (std::ranges::count_if(names, has_action) != 1) return {};
  return std::ranges::find_if(names, has_action) - names.begin();
}

/// Where files have a clip each, as Mixamo's do, it is their own names that tell them apart.
std::vector<ChosenClip> all_clips(const std::vector<Path>& paths, const FileOpener& open) {
  std::vector<ChosenClip> all;
  for (const Path& path : paths) {
    const SharedFile file = is_animation_file(path) ? open(path) : nullptr;
    const Names names = clips_in(path, open);
    const std::size_t first = all.size();
    for (std::size_t c = 0; c < names.size(); ++c) {
      if (file && !file->has_keys(c)) continue;
      all.push_back({names[c].empty() ? stem_of(path) : names[c], {path}, {names[c], c}});
    }
    if (all.size() == first) all.push_back({stem_of(path), {path}, {}});
    if (all.size() == first + 1 && paths.size() > 1) all.back().name = stem_of(path);
  }
  return all;
}

/// Later tracks override earlier ones.
Clip played_together(std::vector<Clip> clips) {
  Clip all = std::move(clips[0]);
  for (Clip& clip : std::span(clips).subspan(1)) {
    all.name += '+' + clip.name;
    all.duration = std::max(all.duration, clip.duration);
    std::ranges::move(clip.tracks, std::back_inserter(all.tracks));
  }
  return all;
}

/// Clips by name or number, with plus signs between them.
std::vector<std::size_t> numbers_of(const Names& names, std::string_view words, std::string_view owner) {
  std::vector<std::size_t> numbers;
  for (std::string_view rest = words;;) {
    const std::size_t end = place_of(names, rest) ? std::string_view::npos : rest.find('+');
    const std::optional<std::size_t> place = place_of(names, rest.substr(0, end));
    if (!place) fail("there is no clip {}; {} {}", excerpt(rest.substr(0, end)), owner, listed(names));
    numbers.push_back(*place);
    if (end == std::string_view::npos) return numbers;
    rest.remove_prefix(end + 1);
  }
}

template <class Read>
Clip read_together(const AssetFile& file, const Take& take, const Read& read, Notes& notes) {
  std::vector<Clip> clips;
  const auto find = [&] { return numbers_of(names_of(file), take.word, "the file has"); };
  for (const std::size_t number :
       take.number ? std::vector{*take.number} : blaming(file.outline.mesh.name, find)) {
    const Clip& clip = clips.emplace_back(read(number));
    if (file.has_stub_clips && !take.number && !rig::moves(clip)) {
      notes.emplace_back(
          one_line(fmt::format("{}: nothing moves in the clip {}", file.outline.mesh.name, clip.name)));
    }
  }
  return played_together(std::move(clips));
}

/// For each object, what a clip moves if it moves the object's blendshapes: its armature, or else its own
/// joint.
std::vector<Index> owners_of_objects(const Asset& asset, std::span<const Index> armatures) {
  const Binding& skin = asset.binding;
  std::vector<Index> owners(asset.objects.size());
  std::ranges::transform(asset.objects, owners.begin(), [&](const MeshObject& object) {
    if (!rig::is_skinned(asset, object)) return armatures[object.joint];
    return armatures[skin.binds[skin.influences[skin.starts[object.first_vertex]].bind].joint];
  });
  return owners;
}

/// Blender exports a scene as a clip for each object or armature. They are one animation if each moves just
/// one, and no two the same. Returns those in which something moves, or none.
std::vector<Clip> clips_of_own_objects(const ShownFile& file, std::optional<double> fps, Notes& notes) {
  const Asset& outline = file.outline();
  const std::vector<Index> armatures = rig::armatures_of(outline.skeleton);
  const std::vector<Index> objects = owners_of_objects(outline, armatures);
  const auto owner_of = [&](const Track& track) {
    return track.property == Track::Property::kWeight ? objects[outline.blendshapes[track.target].object]
                                                      : armatures[track.target];
  };
  std::set<Index> taken;
  std::vector<Clip> clips;
  Notes found;
  for (std::size_t c = 0; c < outline.clips.size(); ++c) {
    Clip clip = file.clip(c, fps, found);
    if (!rig::moves(clip)) continue;
    const Index owner = owner_of(clip.tracks[0]);
    const auto is_its = [&](const Track& track) { return owner_of(track) == owner; };
    if (!std::ranges::all_of(clip.tracks, is_its) || !taken.insert(owner).second) return {};
    clips.push_back(std::move(clip));
  }
  if (clips.size() < 2) return {};
  notes.insert(notes.end(), found.begin(), found.end());
  return clips;
}

/// Where exporters add clips that are empty or still, it is the first that moves; or failing that, in a file
/// without blendshapes, the first that has keys.
std::optional<std::size_t> first_clip(const ShownFile& file, std::optional<double> fps) {
  const std::size_t count = file.outline().clips.size();
  if (count > 0 && !file.file()->has_stub_clips) return 0;
  std::optional<std::size_t> keyed;
  Notes ignored;
  for (std::size_t c = 0; c < count; ++c) {
    if (!file.file()->has_keys(c)) continue;
    const Clip clip = file.clip(c, fps, ignored);
    if (rig::moves(clip)) return c;
    if (!keyed && !clip.tracks.empty() && file.outline().blendshapes.empty()) keyed = c;
  }
  return keyed;
}

std::optional<Clip> default_clip(const ShownFile& file, std::optional<double> fps, Notes& notes) {
  Names names = names_of(*file.file());
  if (std::vector<Clip> clips =
          names.size() > 1 ? clips_of_own_objects(file, fps, notes) : std::vector<Clip>();
      !clips.empty()) {
    notes.push_back(remark(fmt::format("{}: its {} move different objects, so they play together",
                                       file.name(), counted(clips.size(), "clip"))));
    Clip all = played_together(std::move(clips));
    all.name.clear();
    return all;
  }
  const std::optional<std::size_t> chosen = first_clip(file, fps);
  if (!chosen) return {};
  Clip clip = file.clip(*chosen, fps, notes);
  if (names.size() == 1) return clip;
  bool others_move = !file.file()->has_stub_clips;
  Notes ignored;
  for (std::size_t c = *chosen + 1; c < names.size() && !others_move; ++c) {
    others_move = rig::moves(file.clip(c, fps, ignored));
  }
  names.erase(names.begin() + static_cast<std::ptrdiff_t>(*chosen));
  notes.emplace_back(
      one_line(fmt::format("{}: read the clip {}, and not {}; --clip picks others or all, or several to play "
                           "together, as in 0+1",
                           file.name(), clip.name, listed(names))),
      others_move);
  return clip;
}

}  // namespace

std::string stem_of(const Path& path) {
  std::string stem = path.stem().string();
  if (const std::size_t mark = stem.find_first_of("%*"); mark != std::string::npos) {
    stem.resize(stem.find_last_not_of("._-%*", mark) + 1);
  }
  return stem.empty() ? "animation" : stem;
}

Names clips_in(const Path& path, const FileOpener& open) {
  if (!is_animation_file(path)) return {};
  if (const SharedFile file = open(path)) return names_of(*file);
  const Format& format = input_format(path);
  return format.clips != nullptr ? format.clips(path) : Names();
}

std::vector<ChosenClip> choose_clips(const std::vector<Path>& paths, const ReadOptions& options,
                                     const FileOpener& open) {
  if (!options.clip.empty() && !options.clips.empty()) fail("give one clip or a list of them, and not both");
  const Names asked = options.clips.empty() ? Names{options.clip} : options.clips;
  if (asked.size() == 1 && asked[0] != "all") return {{"", paths, {asked[0]}}};
  if (options.blendshapes) fail("--blendshapes reads no clips, so it does not go with several");

  std::vector<ChosenClip> all = all_clips(paths, open);
  Names names(all.size());
  std::ranges::transform(all, names.begin(), &ChosenClip::name);
  // A clip that is called "all" is that clip.
  if (asked.size() == 1) {
    const bool is_a_name =
        std::ranges::any_of(all, [](const ChosenClip& clip) { return clip.take.word == "all"; });
    return is_a_name ? std::vector<ChosenClip>{{"", paths, {"all"}}} : all;
  }
  std::vector<ChosenClip> chosen;
  for (const std::string& word : asked) {
    // In one file, a number counts its clips, and words such as A+B are for its reader.
    const bool is_own_word = paths.size() == 1 && all[0].take.number;
    const Names own = is_own_word ? clips_in(paths[0], open) : names;
    if (const std::optional<std::size_t> place = place_of(own, word); place && is_own_word) {
      chosen.push_back({own[*place].empty() ? stem_of(paths[0]) : own[*place], paths, {own[*place], place}});
    } else if (place) {
      chosen.push_back(all[*place]);
    } else if (is_own_word) {
      chosen.push_back({word, paths, {word}});
    } else {
      fail("there is no clip {}; the files have {}", excerpt(word), listed(names));
    }
  }
  return chosen;
}

std::optional<Clip> take_clip(const ShownFile& file, const Take& take, std::optional<double> fps,
                              Notes& notes) {
  if (take.word.empty() && !take.number) return default_clip(file, fps, notes);
  return read_together(*file.file(), take, [&](std::size_t c) { return file.clip(c, fps, notes); }, notes);
}

Clip clip_among(const std::vector<Clip>& clips, std::string_view words) {
  Names names(clips.size());
  std::ranges::transform(clips, names.begin(), &Clip::name);
  std::vector<Clip> some;
  for (const std::size_t number : numbers_of(names, words, "the files have")) some.push_back(clips[number]);
  return played_together(std::move(some));
}

Clip named_clip(const AssetFile& file, const Take& take, std::optional<double> fps, Notes& notes) {
  return read_together(file, take, [&](std::size_t c) { return checked_clip(file, c, fps, notes); }, notes);
}

}  // namespace pliant::io
