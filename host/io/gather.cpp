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

/// Whether a file with a mesh of its own has clips for the character's skeleton, as each of Mixamo's
/// downloads does.
bool has_clips_for(const AssetFile& file, const AssetFile& character) {
  return count_with_keys(file) > 0 && rig::has_bones(file.outline.skeleton) &&
         rig::has_bones(character.outline.skeleton) &&
         rig::NameMatch(character.outline, file.outline).is_one_rig;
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
      if (!character_ || (!has_mesh(character_) && has_mesh(file))) character_ = file;
    }
    if (!options_.character.empty()) character_ = opened(options_.character);
    if (!character_) return false;
    return std::ranges::all_of(inputs_, [&](const Path& path) {
      const SharedFile file = opened(path);
      if (file == character_) return !options_.motion_only || inputs_.size() > 1;
      const bool is_same_mesh = file->outline.mesh.corners == character_->outline.mesh.corners;
      return !has_mesh(file) ||
             (has_clips_for(*file, *character_) && !(options_.motion_only && is_same_mesh));
    });
  }

  Asset gather() {
    Asset asset = whole_asset(*character_, options_.fps);
    Notes& notes = asset.mesh.notes;
    // What the options choose from: the inputs' clips, and not those of a character that is given apart.
    std::vector<Clip> offered;
    for (const Path& path : inputs_) {
      const SharedFile file = opened(path);
      std::vector<Clip> clips = file == character_ ? std::exchange(asset.clips, {}) : carried(*file, notes);
      if (clips.size() == 1 && is_known_by_file(*file)) clips[0].name = stem_of(path);
      std::ranges::move(clips, std::back_inserter(offered));
    }
    for (Clip& clip : options_.clips.empty() ? std::move(offered) : chosen(offered, notes)) {
      rig::add_clip(asset.clips, std::move(clip), asset.mesh.name, notes);
    }
    for (Clip& clip : asset.clips) {
      if (options_.fps) clip = blaming(asset.mesh.name, [&] { return rig::resampled(clip, *options_.fps); });
    }
    return asset;
  }

 private:
  /// Null for a pattern, or a file without a rig.
  SharedFile opened(const Path& path) {
    const auto [entry, added] = files_.try_emplace(identity_of(path));
    if (std::error_code error; added && std::filesystem::exists(path, error)) {
      entry->second = open_asset_file(path);
    }
    return entry->second;
  }

  /// Another file's clips, for the character.
  std::vector<Clip> carried(const AssetFile& file, Notes& notes) const {
    const Asset& motion = file.outline;
    const rig::Namesakes namesakes(character_->outline, motion);
    std::vector<Clip> clips;
    for (std::size_t c = 0; c < motion.clips.size(); ++c) {
      if (file.has_keys(c)) {
        clips.push_back(namesakes.carry(checked_clip(file, c, options_.fps, notes), notes, options_.fps));
      }
    }
    if (clips.empty()) notes.emplace_back(motion.mesh.name + ": it has no clip to add");
    if (motion.mesh.positions.empty()) {
      notes.insert(notes.end(), motion.mesh.notes.begin(), motion.mesh.notes.end());
    } else if (motion.mesh.corners != character_->outline.mesh.corners) {
      notes.emplace_back(fmt::format("{}: only its clips were taken, for the mesh of {}", motion.mesh.name,
                                     character_->outline.mesh.name));
    }
    return clips;
  }

  /// For a file of one clip, whose name is often just its exporter's. The character's own keeps its name,
  /// unless the other files have that too.
  bool is_known_by_file(const AssetFile& file) {
    if (&file != character_.get()) return true;
    return std::ranges::any_of(inputs_, [&](const Path& path) {
      const SharedFile other = opened(path);
      return other != character_ &&
             (options_.clips == std::vector<std::string>{"all"} ||
              std::ranges::count(other->outline.clips, file.outline.clips.back().name, &Clip::name) > 0);
    });
  }

  [[nodiscard]] std::vector<Clip> chosen(const std::vector<Clip>& offered, Notes& notes) {
    std::vector<Clip> clips;
    for (const std::string& word : options_.clips) {
      if (word == "all" && std::ranges::count(offered, word, &Clip::name) == 0) return offered;
      const SharedFile only = inputs_.size() == 1 ? opened(inputs_[0]) : nullptr;
      // One file's clips have its own names and numbers, as they do when they are played.
      if (!only || (only != character_ && word == stem_of(inputs_[0]))) {
        clips.push_back(clip_among(offered, word));
        continue;
      }
      const Clip own = named_clip(*only, {word}, options_.fps, notes);
      clips.push_back(
          only == character_
              ? own
              : rig::Namesakes(character_->outline, only->outline).carry(own, notes, options_.fps));
    }
    return clips;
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
