// Damaged files give an error that names them, or a valid result; `exercise` throws on anything else.

#include <cstdlib>
#include <random>

#include "fuzz/exercise.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

using Paths = std::vector<std::filesystem::path>;

Paths own_samples(const Scratch& scratch) {
  Paths paths(std::filesystem::directory_iterator(sample("")), {});
  std::sort(paths.begin(), paths.end());
  const Mesh mesh = read_mesh(sample("roof.stl"));
  for (const char* name : {"a.glb", "a.npy", "a.pc2", "a.mdd"}) {
    write_animation(paths.emplace_back(scratch / name), mesh, examples::wobble(mesh, 2));
  }
  write_mesh(paths.emplace_back(scratch / "a.ply"), read_mesh(sample("house.obj")));
  return paths;
}

void truncate_everywhere(const std::filesystem::path& path) {
  const std::string bytes = io::read_file(path);
  const std::string extension = io::extension_of(path);
  const bool counted = extension == ".glb" || extension == ".npy" || extension == ".pc2" ||
                       extension == ".mdd" || bytes.find("binary_") < 20;
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    const bool accepted = exercise(extension, std::string_view(bytes).substr(0, size));
    ASSERT_FALSE(accepted && counted) << path << " was accepted with " << size << " bytes";
  }
}

TEST(Damage, EveryTruncationOfTheProjectsSamples) {
  const Scratch scratch;
  for (const std::filesystem::path& path : own_samples(scratch)) {
    ASSERT_TRUE(exercise(io::extension_of(path), io::read_file(path))) << path;
    truncate_everywhere(path);
  }
}

TEST(Damage, EveryTruncationOfSmallRealFiles) {
  const char* const data = std::getenv("PLIANT_TEST_DATA");  // NOLINT(concurrency-mt-unsafe)
  if (data == nullptr) GTEST_SKIP() << "PLIANT_TEST_DATA is not set";
  std::size_t files = 0;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(std::filesystem::path(data) / "formats")) {
    const std::string extension = io::extension_of(entry.path());
    if (!entry.is_regular_file() || entry.file_size() > 8500 || extension == ".txt" || extension == ".bin" ||
        extension == ".png") {
      continue;
    }
    truncate_everywhere(entry.path());
    ++files;
  }
  EXPECT_GE(files, 15);
}

TEST(Damage, SeededMutations) {
  const Scratch scratch;
  std::mt19937 random(13);
  constexpr std::array<std::string_view, 9> kTokens{"-1", "4294967295", "1e308", "nan", "0",
                                                    "\n", ",",          "\"",    "99"};
  for (const std::filesystem::path& path : own_samples(scratch)) {
    const std::string original = io::read_file(path);
    std::size_t refused = 0;
    for (int trial = 0; trial < 150; ++trial) {
      std::string bytes = original;
      const std::size_t at = random() % bytes.size();
      if (trial % 2 == 0) {
        bytes[at] = static_cast<char>(random());
      } else {
        bytes.replace(at, random() % 3, kTokens[random() % kTokens.size()]);
      }
      if (!exercise(io::extension_of(path), bytes)) ++refused;
    }
    // A material library never stops a conversion.
    EXPECT_EQ(refused > 0, path.extension() != ".mtl") << path;
  }
}

}  // namespace
}  // namespace pliant::test
