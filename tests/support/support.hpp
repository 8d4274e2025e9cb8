#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <filesystem>
#include <ostream>
#include <string>
#include <vector>

#include "checks/selftest.hpp"
#include "examples/shapes.hpp"
#include "files/input_file.hpp"
#include "pliant/pliant.hpp"
#include "support/scratch.hpp"

namespace pliant {

inline void PrintTo(const Vec3& p, std::ostream* out) {  // NOLINT(readability-identifier-naming)
  *out << '(' << p.x << ", " << p.y << ", " << p.z << ')';
}

namespace test {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

inline std::filesystem::path sample(std::string_view name) {
  return std::filesystem::path(PLIANT_SAMPLES) / name;
}

/// The message of the exception that `action` throws.
template <class Exception = InputError, class Action>
std::string error_of(Action action) {
  try {
    action();
  } catch (const Exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

inline double distance(std::span<const Vec3> a, std::span<const Vec3> b, double size = 1) {
  return checks::relative_distance(a, b, size);
}

template <class Map>
Mesh mapped(Mesh mesh, Map map) {
  for (Vec3& p : mesh.positions) p = map(p);
  return mesh;
}

inline Animation frames_of(std::initializer_list<Mesh> poses) {
  Animation frames;
  for (const Mesh& pose : poses) frames.add_frame(pose.positions);
  return frames;
}

struct Solved {
  Animation frames;
  std::vector<FrameReport> reports;
};

/// What a transfer's or an ARAP's workspace makes of `input`, for a mesh of `vertices`.
inline Solved solved(auto&& workspace, const Animation& input, std::size_t vertices) {
  Solved result{Animation(vertices, input.frame_count()), {}};
  result.reports = workspace.apply(input.view(), result.frames.view()).frames;
  return result;
}

inline std::string joined(const Notes& notes) {
  std::string text;
  for (const std::string& note : notes) text += note + '\n';
  return text;
}

/// Runs a test on each backend; `cuda` is the emulator, and is skipped in a build without the toolkit.
class OnEachBackend : public ::testing::TestWithParam<Backend> {
 protected:
  void SetUp() override {
    if (GetParam() == Backend::kCuda && !devices().back().available) {
      GTEST_SKIP() << devices().back().description;
    }
  }
  [[nodiscard]] static Execution execution() { return {.backend = GetParam()}; }
};

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
#define PLIANT_ON_EACH_BACKEND(Suite)                                                                        \
  using Suite = OnEachBackend;                                                                               \
  INSTANTIATE_TEST_SUITE_P(On, Suite, ::testing::Values(Backend::kReference, Backend::kCpu, Backend::kCuda), \
                           [](const auto& each) { return std::string(to_string(each.param)); })

// NOLINTEND(bugprone-macro-parentheses)

}  // namespace test
}  // namespace pliant
