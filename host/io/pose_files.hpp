#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "io/chosen_clips.hpp"
#include "io/played_source.hpp"

namespace pliant::io {

/// Opens any file as frames, with the rest mesh's vertices if its faces show which they are. It keeps the
/// last file with a rig open, with all that was worked out about it, for the next of its clips.
class PoseFiles {
 public:
  explicit PoseFiles(const ReadOptions& options);

  [[nodiscard]] SharedFile asset_file(const Path& path);
  /// What the take would be sampled at by default; none for a file that has no rate.
  [[nodiscard]] std::optional<double> rate_of(const Path& path, const Take& take);
  [[nodiscard]] std::unique_ptr<FrameSource> open(const Path& path, const Take& take,
                                                  std::optional<double> fps);
  /// Where clips are played.
  [[nodiscard]] Backend backend() const { return options_.execution.backend; }

 private:
  /// How the vertices of a file stand to the rest mesh's.
  struct Fit {
    std::shared_ptr<Performer> performer;
    /// The file's vertex for each of the rest mesh's; empty if they are the same.
    std::vector<Index> vertices;
    Notes notes;
  };

  [[nodiscard]] Fit fit_of(const SharedFile& file) const;
  [[nodiscard]] std::unique_ptr<FrameSource> open_rigged(const Path& path, const SharedFile& file,
                                                         const Take& take, std::optional<double> fps);
  [[nodiscard]] std::unique_ptr<FrameSource> open_motion(const SharedFile& file, const Take& take,
                                                         std::optional<double> fps);

  ReadOptions options_;
  Path last_path_;
  SharedFile last_file_;
  std::optional<Fit> last_fit_;
  /// Of the rest mesh's own file, for clips that have no mesh.
  std::shared_ptr<Performer> character_;
};

}  // namespace pliant::io
