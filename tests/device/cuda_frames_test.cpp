// Every job's `apply` on every kind of view, the bytes that cross the bus, and what `auto` stands for.

#include <functional>

#include "device/frames.hpp"
#include "devices.hpp"
#include "emulator/emulator.hpp"
#include "examples/drawings.hpp"
#include "examples/lattices.hpp"
#include "memory.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

constexpr std::size_t kFrames = 5;

/// Frames of either type in either place.
struct Room {
  Room(Scalar scalar, Place place, std::size_t frames, std::size_t vertices)
      : view{nullptr, scalar, place, frames, vertices}, host(view.points()) {
    if (place == Place::kDevice) device = kernels::cuda::allocate(view.bytes(), place, 0);
    view.data = place == Place::kDevice ? device.get() : host.data();
  }
  /// A copy of `frames` that is like `like`.
  Room(ConstFrameView frames, ConstFrameView like)
      : Room(like.scalar, like.place, frames.frames, frames.vertices) {
    copy_frames(frames, view);
  }

  FrameView view;
  std::vector<Vec3> host;
  std::shared_ptr<void> device;
};

/// A job of five frames, whose inputs are of the same kind as its output.
struct Case {
  std::string name;
  /// One whose fault has to show.
  std::string kernel;
  std::size_t vertices;
  std::function<void(const Execution&, FrameView, const ApplyOptions&)> apply;
};

std::vector<Case> cases() {
  const Mesh mesh = examples::lumpy_torus(60, 0.1);
  const Mesh other = examples::lumpy_torus(60, 0.3);
  const std::size_t size = mesh.vertex_count();
  const Animation poses = examples::wobble(mesh, kFrames);
  const std::vector<double> amounts{0, 0.2, 0.5, 0.9, 1};
  const Transfer transfer(mesh, other, correspond(mesh, other), {.rigidity = 1.0, .iterations = 2});
  const Arap arap(mesh, {.handles = {0, 1, 2}, .iterations = 2});
  Animation handles;
  for (std::size_t f = 0; f < kFrames; ++f) handles.add_frame(poses.frame(f).first(3));
  const Tool tool = read_tool(sample("twist.json"));
  const Morph facets = Morph::facets(mesh, other, match_facets(mesh, other).main);
  const Morph surface = Morph::surface(mesh, other);
  const Scene scene = read_scene(sample("scene.json"));
  const Creature fish(examples::fish());
  GraphDescription graph{.states = {{"a", poses}}, .mesh = mesh};

  return {{"transfer", "store_frames", size,
           [=](const Execution& e, FrameView out, const ApplyOptions& o) {
             TransferWorkspace(transfer, e).apply(Room(poses.view(), out).view, out, o);
           }},
          {"arap", "apply_panels", size,
           [=](const Execution& e, FrameView out, const ApplyOptions& o) {
             ArapWorkspace(arap, e).apply(Room(handles.view(), out).view, out, o);
           }},
          {"poses in a lattice", "deform_points", size,
           [=](const Execution& e, FrameView out, const ApplyOptions& o) {
             const Room points(poses.view(), out);
             const Deformation work{Lattice(tool), points.view, tool.deformed, out};
             LatticeWorkspace(e).apply({&work, 1}, o);
           }},
          {"facet morph", "blend_points", facets.mesh().vertex_count(),
           [=](const Execution& e, FrameView out, const ApplyOptions& o) {
             MorphWorkspace(facets, e).apply(amounts, out, o);
           }},
          {"surface morph", "store_frames", size,
           [=](const Execution& e, FrameView out, const ApplyOptions& o) {
             MorphWorkspace(surface, e).apply(amounts, out, o);
           }},
          {"scene", "deform_points", scene.mesh().vertex_count(),
           [=](const Execution& e, FrameView out, const ApplyOptions& o) {
             SceneWorkspace(scene, e).apply(amounts, out, o);
           }},
          {"creature", "step_skeletons", fish.vertex_count(),
           [=](const Execution& e, FrameView out, const ApplyOptions& o) {
             Population lake(e);
             lake.set_target(lake.add(fish), {3, 1, 0});
             lake.apply(std::vector(kFrames, 0.02), out, o);
           }},
          {"player", "blend_clips", size, [=](const Execution& e, FrameView out, const ApplyOptions& o) {
             Player(StateGraph(graph, e), {.duration = 1}, e).apply(amounts, out, o);
           }}};
}

class Frames : public ::testing::Test {
 protected:
  Frames() { emulator::reset(); }
  ~Frames() override { emulator::reset(); }

  static Animation result_of(const Case& job, Backend backend, Scalar scalar, Place place,
                             Verifier* verifier = nullptr) {
    const Room room(scalar, place, kFrames, job.vertices);
    job.apply({.backend = backend}, room.view, {.verifier = verifier});
    return to_animation(room.view);
  }
};

TEST_F(Frames, EveryJobTakesFloatsOrDoublesOnTheHostOrTheDevice) {
  for (const Case& job : cases()) {
    const Animation expected = result_of(job, Backend::kReference, Scalar::kDouble, Place::kHost);
    for (const Scalar scalar : {Scalar::kFloat, Scalar::kDouble}) {
      for (const auto& [backend, place] :
           {std::pair(Backend::kReference, Place::kHost), std::pair(Backend::kCpu, Place::kHost),
            std::pair(Backend::kCuda, Place::kHost), std::pair(Backend::kCuda, Place::kDevice),
            std::pair(Backend::kAuto, Place::kDevice)}) {
        Verifier verifier(2, kFrames);
        const Animation found = result_of(job, backend, scalar, place, &verifier);
        EXPECT_LE(distance(found.positions(), expected.positions(), diagonal(expected.frame(0))), 1e-5)
            << job.name << " on " << to_string(backend);
        EXPECT_THAT(verifier.result().frames, ElementsAre(0, kFrames - 1)) << job.name;
      }
    }
  }
  EXPECT_EQ(emulator::counters().live_allocations, 0);
}

TEST_F(Frames, AVerifierNoticesAFaultyKernelInEveryJob) {
  for (const Case& job : cases()) {
    for (const Place place : {Place::kHost, Place::kDevice}) {
      emulator::reset({.fault = job.kernel});
      Verifier verifier(3, kFrames);
      EXPECT_THAT(error_of<VerificationError>(
                      [&] { result_of(job, Backend::kCuda, Scalar::kFloat, place, &verifier); }),
                  HasSubstr("verification failed"))
          << job.name;
    }
  }
}

TEST_F(Frames, PosesUnderOneLatticeShareOneTable) {
  Tool tool{.layout = {.size = {8, 8, 8}}};
  tool.rest = box_lattice(tool.layout.size, {-2, -2, -2}, {2, 2, 2});
  tool.deformed = examples::shaken(tool.rest, 0.1, 1);
  const Mesh mesh = examples::lumpy_torus(60);
  const auto uploaded = [&](std::size_t frames) {
    const Room points(examples::wobble(mesh, frames).view(),
                      {.scalar = Scalar::kFloat, .place = Place::kDevice});
    const Room result(Scalar::kFloat, Place::kDevice, frames, mesh.vertex_count());
    const Deformation work{Lattice(tool), points.view, tool.deformed, result.view};
    const std::size_t before = emulator::counters().uploaded_bytes;
    LatticeWorkspace({.backend = Backend::kCuda}).apply({&work, 1});
    return emulator::counters().uploaded_bytes - before;
  };
  const std::size_t table_bytes = 16 * tool.rest.size();
  EXPECT_LT(uploaded(11) - uploaded(1), 10 * table_bytes / 8);
}

TEST_F(Frames, LargePinnedArraysGoStraightOntoTheBus) {
  const Tool tool = read_tool(sample("twist.json"));
  const Animation poses = examples::wobble(examples::lumpy_torus(6000), 2);
  FramePool pool;
  const Execution cuda{.backend = Backend::kCuda};
  const std::shared_ptr<void> from = pool.take(poses.view().bytes(), cuda);
  const std::shared_ptr<void> to = pool.take(poses.view().bytes(), cuda);
  const FrameView points{from.get(), Scalar::kFloat, Place::kHost, 2, poses.vertex_count()};
  const FrameView result{to.get(), Scalar::kFloat, Place::kHost, 2, poses.vertex_count()};
  copy_frames(poses.view(), points);
  const Deformation work{Lattice(tool), points, tool.deformed, result};
  Verifier verifier(2, 2);
  LatticeWorkspace(cuda).apply({&work, 1}, {.verifier = &verifier});
  EXPECT_LE(verifier.result().error, kLatticeAgreement);
  EXPECT_GT(verifier.result().error, 0);
}

TEST_F(Frames, LargeBuffersArePinnedWhetherOrNotTheSystemRegistersMemory) {
  constexpr std::size_t kBytes = (std::size_t{9} << 20U) + 5;
  for (const bool registers : {true, false}) {
    emulator::reset({.registers_host_memory = registers});
    std::shared_ptr<void> memory = kernels::cuda::allocate(kBytes, Place::kHost, 0);
    const char* const first = static_cast<char*>(memory.get());
    EXPECT_TRUE(kernels::cuda::is_pinned(first));
    EXPECT_TRUE(kernels::cuda::is_pinned(first + kBytes - 1));
    memory.reset();
    EXPECT_FALSE(kernels::cuda::is_pinned(first));
  }
}

/// The figures are those of a head of 26,719 vertices with ten iterations, and of a million points in a
/// lattice.
TEST_F(Frames, AutoTakesTheGpuOnlyWhereItRepaysItsStart) {
  const auto head = [](double frames) {
    return Workload{.frames = frames, .operations = 470e6, .bytes = 190e6, .bus_bytes = 640e3, .launches = 5};
  };
  const auto chosen = [](const Workload& workload, std::size_t jobs = 1) {
    return choose_backend({.threads = 1}, workload, jobs).execution.backend;
  };
  EXPECT_EQ(chosen(head(6)), Backend::kCpu);
  EXPECT_EQ(emulator::counters().contexts.size(), 0);
  EXPECT_EQ(chosen(head(1024)), Backend::kCuda);
  EXPECT_EQ(chosen(head(6), 1000), Backend::kCuda);
  // Work that only moves bytes never repays the bus.
  EXPECT_EQ(chosen({.frames = 1e6, .operations = 60e6, .bytes = 12e6, .bus_bytes = 12e6}), Backend::kCpu);
  EXPECT_EQ(choose_backend({.backend = Backend::kCuda}, head(1)).execution.backend, Backend::kCuda);
}

TEST_F(Frames, AutoGoesByTheCardAndTheSetUp) {
  // Four seconds of one thread, and nearly all of it memory traffic.
  const Workload work{.frames = 1000, .operations = 1e6, .bytes = 60e6};
  const auto chosen = [](const Workload& workload) {
    return choose_backend({.threads = 1}, workload).execution.backend;
  };
  EXPECT_EQ(chosen(work), Backend::kCuda);
  EXPECT_EQ(chosen(work + Workload{.device_bytes = 3e9}), Backend::kCpu);
  emulator::reset({.multiprocessors = 1});
  EXPECT_EQ(chosen(work), Backend::kCpu);
  EXPECT_EQ(emulator::counters().contexts.size(), 0);
}

TEST_F(Frames, AutoSaysWhyItLeavesAGpuAlone) {
  const Workload large{.frames = 1e6, .operations = 1e9, .device_bytes = 1e9};
  const auto notes = [&](const emulator::Settings& settings) {
    emulator::reset(settings);
    const BackendChoice choice = choose_backend({}, large);
    EXPECT_EQ(choice.execution.backend, Backend::kCpu);
    return choice.notes;
  };
  EXPECT_THAT(notes({.free = 1 << 20}), ElementsAre(HasSubstr("busy")));
  EXPECT_THAT(notes({.exclusive = {0}}), ElementsAre(HasSubstr("exclusively")));
  EXPECT_THAT(notes({.kernel_image = false}), ElementsAre(HasSubstr("no kernel image")));
  EXPECT_THAT(notes({.device_count = 0}), ElementsAre());
}

}  // namespace
}  // namespace pliant::test
