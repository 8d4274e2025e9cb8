#include "io/motions.hpp"

#include <algorithm>
#include <map>

#include "core/fail.hpp"
#include "io/bind_pose.hpp"
#include "io/chosen_clips.hpp"
#include "rig/joints.hpp"
#include "rig/namesakes.hpp"
#include "rig/objects.hpp"

namespace pliant::io {
namespace {

Asset bound_outline(const AssetFile& file) {
  Asset asset = file.outline;
  asset.clips.clear();
  move_to_bind_pose(asset, file.bound_at);
  return rig::has_hidden(asset) ? rig::shown_part(asset) : asset;
}

bool keys_bones(const Clip& clip, const Skeleton& skeleton) {
  return std::ranges::any_of(clip.tracks, [&](const Track& track) {
    return track.property != Track::Property::kWeight && skeleton.joints[track.target].is_bone;
  });
}

}  // namespace

std::vector<Asset> read_motions(const std::vector<Path>& paths, const ReadOptions& options,
                                const Path& character, Notes& notes) {
  std::map<Path, SharedFile> files;
  const FileOpener open = [&](const Path& path) {
    const auto [entry, added] = files.try_emplace(path);
    if (std::error_code error; added && std::filesystem::exists(path, error)) {
      entry->second = open_asset_file(path);
    }
    return entry->second;
  };
  const auto has_bones = [&](const Path& path) {
    return open(path) && rig::has_bones(open(path)->outline.skeleton);
  };
  if (!std::ranges::all_of(paths, has_bones) || !(character.empty() || has_bones(character))) return {};

  std::vector<Asset> motions;
  SharedFile last;
  for (const auto& [name, own_paths, take] : choose_clips(paths, options, open)) {
    for (const Path& path : own_paths) {
      const SharedFile file = open(path);
      const ShownFile shown(file);
      const Asset& outline = shown.outline();
      std::optional<Clip> clip = take_clip(shown, take, options.fps, notes);
      if (!clip && outline.mesh.positions.empty()) fail("{}: it has a skeleton, and no clip", shown.name());
      if (!clip || !keys_bones(*clip, outline.skeleton)) return {};
      // An exporter's own name for a clip tells nothing, least of all among several files.
      const bool is_known_by_file =
          clip->name.empty() || paths.size() > 1 || clip->name.ends_with("mixamo.com");
      clip->name = !name.empty() ? name : is_known_by_file ? stem_of(path) : clip->name;

      const bool borrows = outline.mesh.positions.empty() && !character.empty() && open(character) != file &&
                           rig::NameMatch(open(character)->outline, outline).is_one_rig;
      if (const SharedFile body = borrows ? open(character) : file; body != std::exchange(last, body)) {
        motions.push_back(bound_outline(*body));
        notes.insert(notes.end(), body->outline.mesh.notes.begin(), body->outline.mesh.notes.end());
      }
      Asset& motion = motions.back();
      motion.clips.push_back(borrows ? rig::Namesakes(motion, outline).carry(*clip, notes, options.fps)
                                     : std::move(*clip));
    }
  }
  return motions;
}

}  // namespace pliant::io
