#include <algorithm>
#include <memory>

#include "checks/selftest.hpp"
#include "examples/lattices.hpp"

namespace pliant::checks {
namespace {

constexpr double kAgreement = 1e-5;
/// Of the points' box.
constexpr double kSize = 3;

/// A tool at work on some points, in a few frames.
struct Case {
  Case(const Tool& tool, std::size_t count, std::size_t frames)
      : lattice(tool), points(examples::scattered(count, {-1, -1, -0.6}, {1, 1, 0.6}, 7)) {
    for (std::size_t f = 0; f < frames; ++f) deformed.add_frame(tool.at(1 - 0.1 * static_cast<double>(f)));
    for (const Vec3& p : points) {
      weights.push_back(1 + 0.5 * p.x);
      normals.push_back(normalized({p.z, p.x, p.y + 0.1}));
    }
  }

  Lattice lattice;
  std::vector<Vec3> points;
  Animation deformed;
  std::vector<double> weights;
  std::vector<Vec3> normals;
};

/// Runs the cases as one batch. The result has their points or their normals, and then their reports.
Animation run(const std::vector<Case>& cases, bool normals, const Execution& execution) {
  std::size_t total = 0;
  for (const Case& each : cases) total += each.points.size() * each.deformed.frame_count();
  std::vector<Vec3> points(total);
  std::vector<Vec3> turned(total);
  std::vector<Deformation> jobs;
  std::size_t first = 0;
  for (const Case& each : cases) {
    const std::size_t size = each.points.size() * each.deformed.frame_count();
    jobs.push_back({each.lattice,
                    frame_of(each.points),
                    each.deformed.positions(),
                    frames_of(std::span(points).subspan(first, size), each.points.size()),
                    {rotation_about({0, 1, 1}, 0.2), {0.05, 0, 0}},
                    each.weights});
    if (normals) {
      jobs.back().normals = frame_of(each.normals);
      jobs.back().result_normals = frames_of(std::span(turned).subspan(first, size), each.points.size());
    }
    first += size;
  }
  const std::vector<LatticeReport> reports = LatticeWorkspace(execution).apply(jobs);
  std::vector<Vec3>& wanted = normals ? turned : points;
  for (const auto [outside, failed] : reports) {
    wanted.push_back({static_cast<double>(outside + failed), 0, 0});
  }
  Animation result;
  result.add_frame(wanted);
  return result;
}

Check batch_check(std::string name, const std::vector<Case>& cases, bool normals = false) {
  return against_reference(std::move(name), normals ? 1e-3 : kAgreement, normals ? 1 : kSize,
                           [=](const Execution& e) { return run(cases, normals, e); });
}

std::vector<Case> boxes(Form form) {
  using enum Basis;
  const auto box = [](const LatticeLayout& layout) { return examples::shaken_box(layout, layout.size[0]); };
  return {
      {box({.size = {8, 8, 8}, .outside = Outside::kExtend}), 257, form == Form::kShort ? 2U : 17U},
      {box({.size = {2, 3, 5}, .basis = {kLinear, kCardinal, kCatmullRom}}), 33, 1},
      {box({.size = {4, 7, 1}, .basis = {kBezier, kPiecewiseBezier, kBspline}, .outside = Outside::kFade}),
       131, 2},
      {box({.size = {9, 2, 6}, .basis = {kBezier, kBezier, kBezier}, .outside = Outside::kExtend}), 31, 3},
      // Too large for a GPU's shared memory.
      {box({.size = {15, 15, 15}, .outside = Outside::kFade}), 1, 2}};
}

std::vector<Case> rings() {
  using enum Basis;
  return {{examples::shaken_ring({.size = {3, 9, 4}, .closed = {false, true, false}}, 0.3, 1), 259, 2},
          {examples::shaken_ring({.size = {2, 7, 6},
                                  .basis = {kLinear, kPiecewiseBezier, kBezier},
                                  .outside = Outside::kFade,
                                  .fade = 0.1},
                                 0.5, 2),
           97, 1},
          {examples::shaken_ring({.size = {12, 30, 9}, .basis = {kCatmullRom, kCardinal, kBspline}}, 0.2, 3),
           33, 1}};
}

/// Points stay still outside a lattice, so only those that it reaches follow the map.
double affine_error(const Execution& execution) {
  const Affine map{{{1.1, 0.2, 0}, {-0.3, 0.9, 0.1}, {0, 0.4, 1.5}}, {0.3, -0.2, 0.1}};
  Tool tool = examples::shaken_ring({.size = {4, 12, 4}, .closed = {false, true, false}}, 0, 1);
  std::transform(tool.rest.begin(), tool.rest.end(), tool.deformed.begin(), map);
  std::vector<Vec3> points = examples::scattered(300, {-0.6, -0.6, -0.5}, {0.6, 0.6, 0.5}, 3);
  points.insert(points.end(), {{0, 0, 0}, {0, 0, 0.5}, {0.3, 0, -0.5}});
  const Animation found = deform(points, tool, 1, execution);
  std::transform(points.begin(), points.end(), points.begin(), map);
  return relative_distance(found.positions(), points, diagonal(points));
}

double kept_embedding_error(const Case& each, const Execution& execution) {
  Animation fresh(each.points.size(), each.deformed.frame_count());
  Animation kept = fresh;
  LatticeWorkspace workspace(execution);
  std::vector<Deformation> jobs(
      2, {each.lattice, frame_of(each.points), each.deformed.positions(), fresh.view()});
  const Embedding embedding = workspace.embed(each.lattice, jobs[0].points);
  jobs[1].result = kept.view();
  jobs[1].embedding = &embedding;
  workspace.apply(jobs);
  return relative_distance(fresh.positions(), kept.positions(), kSize);
}

double device_buffer_error(const Case& each, const Execution& execution) {
  const std::size_t count = each.points.size();
  Animation expected(count, each.deformed.frame_count());
  const DevicePoints points(each.points, execution);
  const DevicePoints result(expected.positions(), execution);
  const Deformation on_device{each.lattice, points.frames(count), each.deformed.positions(),
                              result.frames(count)};
  const Deformation on_host{each.lattice, frame_of(each.points), each.deformed.positions(), expected.view()};
  LatticeWorkspace(execution).apply({&on_device, 1});
  LatticeWorkspace({.backend = Backend::kReference}).apply({&on_host, 1});
  return relative_distance(result.read(), expected.positions(), kSize);
}

}  // namespace

std::vector<Check> lattice_checks(Form form) {
  const Case ring = rings()[0];
  return {{"an affine final lattice", kAgreement, affine_error, false},
          batch_check("box lattices of every basis", boxes(form)),
          batch_check("curved lattices", rings()),
          batch_check("normals in box lattices", boxes(form), true),
          batch_check("normals in curved lattices", rings(), true),
          {"the same bits from a kept embedding", 0,
           [=](const Execution& e) { return kept_embedding_error(ring, e); }, false},
          {"lattices on device buffers", kAgreement,
           [=](const Execution& e) { return device_buffer_error(ring, e); }, true, true}};
}

}  // namespace pliant::checks
