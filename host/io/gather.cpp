#include "io/gather.hpp"

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "files/sequence.hpp"
#include "io/chosen_clips.hpp"
#include "rig/clips.hpp"
#include "rig/joints.hpp"
#include "rig/namesakes.hpp"

namespace pliant::io {
namespace {

bool has_mesh(const SharedFile& file) { return !file->outline.mesh.positions.empty(); }

/// Whether a file with a mesh of its own has clips for the same character, as each of Mixamo's downloads
/// does.
bool is_take_of(const AssetFile& file, const AssetFile& character) {
  const Asset& own = file.outline;
  const Asset& other = character.outline;
  return !own.clips.empty() && own.mesh.corners == other.mesh.corners &&
         own.mesh.vertex_count() == other.mesh.vertex_count() && rig::has_bones(own.skeleton) &&
         std::ranges::all_of(own.binding.binds, [&](const Binding::Bind& bind) {
           return other.skeleton.find(own.skeleton.joints[bind.joint].name) != kNoIndex;
         });
}

class Gathering {
 public:
  Gathering(const std::vector<Path>& inputs, const GatherOptions& options)
      : inputs_(inputs), options_(options) {}

  /// Opens the files, and says whether they are those of one rig.
  bool open() {
    for (const Path& path : inputs_) {
      const SharedFile file = opened(path);
      // A baked animation's blendshapes are its frames, which stream.
      if (!file || (file->is_baked && !rig::has_bones(file->outline.skeleton))) return false;
      if (has_mesh(file) && options_.motion_only && (inputs_.size() == 1 || file != opened(inputs_[0])))
        return false;
      if (!character_ || (!has_mesh(character_) && has_mesh(file))) character_ = file;
    }
    if (!options_.character.empty()) character_ = opened(options_.character);
    if (!character_) return false;
    return std::ranges::all_of(inputs_, [&](const Path& path) {
      const SharedFile file = opened(path);
      return file == character_ || !has_mesh(file) || is_take_of(*file, *character_);
    });
  }

  Asset gather() {
    Asset asset = whole_asset(*character_, options_.fps);
    Notes& notes = asset.mesh.notes;
    const bool is_input =
        std::ranges::any_of(inputs_, [&](const Path& path) { return opened(path) == character_; });
    if (options_.clips.empty()) {
      for (const Path& path : inputs_) {
        if (opened(path) != character_) add(asset, {path}, {"all"});
      }
    } else {
      if (is_input) asset.clips.clear();
      add(asset, inputs_, options_.clips);
    }
    for (Clip& clip : asset.clips) {
      if (options_.fps) clip = blaming(asset.mesh.name, [&] { return rig::resampled(clip, *options_.fps); });
    }
    for (const Path& path : inputs_) {
      if (has_mesh(opened(path)) || opened(path) == character_ || !opened(path)->outline.clips.empty())
        continue;
      notes.emplace_back(path.string() + ": it has no clip to add");
    }
    return asset;
  }

 private:
  /// Null for a pattern, or a file without a rig.
  SharedFile opened(const Path& path) {
    const auto [entry, added] = files_.try_emplace(identity_of(path));
    if (std::error_code error; added && std::filesystem::exists(path, error))
      entry->second = open_asset_file(path);
    return entry->second;
  }

  void add(Asset& asset, const std::vector<Path>& paths, const std::vector<std::string>& words) {
    Notes& notes = asset.mesh.notes;
    for (const ChosenClip& chosen :
         choose_clips(paths, {.clips = words}, [this](const Path& path) { return opened(path); })) {
      if (chosen.take.word.empty() && !chosen.take.number) continue;
      for (const Path& path : chosen.paths) {
        const SharedFile file = opened(path);
        // One word is asked of every input, and the character's file may have no clip at all.
        if (file == character_ && chosen.paths.size() > 1 && file->outline.clips.empty()) continue;
        Clip clip = named_clip(*file, chosen.take, options_.fps, notes);
        if (!chosen.name.empty()) clip.name = chosen.name;
        if (file != character_) {
          clip = rig::Namesakes(character_->outline, file->outline).carry(clip, notes);
          // A file of one clip is known by its own name. The clip's is often just its exporter's.
          if (count_with_keys(*file) == 1) clip.name = stem_of(path);
        }
        rig::add_clip(asset.clips, std::move(clip), path.string(), notes);
      }
    }
  }

  static std::size_t count_with_keys(const AssetFile& file) {
    std::size_t count = 0;
    for (std::size_t c = 0; c < file.outline.clips.size() && count < 2; ++c)
      count += file.has_keys(c) ? 1 : 0;
    return count;
  }

  const std::vector<Path>& inputs_;
  const GatherOptions& options_;
  std::map<Path, SharedFile> files_;
  SharedFile character_;
};

}  // namespace

std::optional<Asset> gather_asset(const std::vector<Path>& inputs, const GatherOptions& options) {
  Gathering gathering(inputs, options);
  return gathering.open() ? std::optional(gathering.gather()) : std::nullopt;
}

}  // namespace pliant::io
