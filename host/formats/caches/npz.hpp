#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "files/zip.hpp"
#include "formats/caches/npy.hpp"
#include "pliant/io.hpp"

namespace pliant::io {

/// What the arrays of an .npz are, to judge by their names and shapes.
class NpzContents {
 public:
  struct Array {
    std::size_t member = 0;
    std::string name{};
    NpyHeader header{};
    /// All zero if it cannot be points.
    PointShape shape{};
  };

  /// `rest` is the mesh that the frames are for, if that is known. The archive has to outlive this.
  NpzContents(ZipArchive& archive, const Mesh* rest);

  /// Makes the array that `clip` names, or else the likeliest to be points, the archive's member. Throws
  /// `InputError` if there is none.
  NpyHeader select(const std::string& clip, Notes& notes);
  /// The arrays that are each an animation of those points, the likeliest first.
  [[nodiscard]] std::vector<std::string> clips() const;
  /// The array that is named as those points at rest; empty if there is none.
  [[nodiscard]] std::string rest() const;
  /// Gives the mesh the archive's faces, if it has an array of them.
  void add_faces(Mesh& mesh);

 private:
  ZipArchive& archive_;
  std::string path_;
  std::vector<Array> arrays_;
  /// Those that may be the points, the likeliest first.
  std::vector<Array> points_;
  /// An array that was passed over for holding a body model's joint angles.
  std::string angles_;
};

}  // namespace pliant::io
