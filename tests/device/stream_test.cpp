// Views, the stream and the verifier.

#include <random>
#include <set>

#include "core/fail.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

/// Frame f is one point (f, 0, 0), and output o is (o + 1) times that.
struct Counting {
  explicit Counting(std::size_t frames, std::size_t chunk_frames, std::size_t outputs)
      : written(std::max<std::size_t>(outputs, 1)),
        flow{.frames = frames,
             .chunk_frames = chunk_frames,
             .input = {1, Scalar::kDouble},
             .outputs = std::vector<Flow::Track>(outputs, {1, Scalar::kFloat})} {
    flow.read = [this](FrameView chunk) {
      buffers.insert(chunk.data);
      for (Vec3& p : std::span(static_cast<Vec3*>(chunk.data), chunk.frames)) p = {next++, 0, 0};
    };
    flow.write = [this](std::size_t output, ConstFrameView chunk) {
      for (std::size_t f = 0; f < chunk.frames; ++f) {
        const void* const x = chunk.slice(f).data;
        written[output].push_back(chunk.scalar == Scalar::kFloat ? *static_cast<const float*>(x)
                                                                 : *static_cast<const double*>(x));
      }
    };
    if (outputs == 0) return;
    flow.compute = [](std::size_t first, ConstFrameView input, std::span<const FrameView> results) {
      EXPECT_EQ(static_cast<const Vec3*>(input.data)->x, first);
      for (std::size_t o = 0; o < results.size(); ++o) {
        for (std::size_t f = 0; f < input.frames; ++f) {
          const double x = static_cast<const Vec3*>(input.slice(f).data)->x;
          *static_cast<float*>(results[o].slice(f).data) = static_cast<float>(x * static_cast<double>(o + 1));
        }
      }
    };
  }

  double next = 0;
  std::set<void*> buffers;
  std::vector<std::vector<double>> written;
  Flow flow;
};

TEST(Stream, EveryFrameReachesEveryOutputInOrderThroughTwoBuffers) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const std::size_t frames = random() % 40;
    Counting counting(frames, 1 + random() % 9, random() % 4);
    stream(counting.flow, {.threads = 1 + static_cast<unsigned>(random() % 2)});
    for (std::size_t o = 0; o < counting.written.size(); ++o) {
      std::vector<double> expected(frames);
      for (std::size_t f = 0; f < frames; ++f) expected[f] = static_cast<double>(f * (o + 1));
      EXPECT_EQ(counting.written[o], expected);
    }
    EXPECT_LE(counting.buffers.size(), 2);
  }
}

TEST(Stream, TheEarliestChunksErrorIsThrown) {
  // With two threads these three fail in the same step.
  for (const unsigned threads : {1U, 2U}) {
    Counting counting(10, 1, 1);
    Flow flow = counting.flow;
    flow.read = [&](FrameView chunk) { counting.next == 5 ? fail("read") : counting.flow.read(chunk); };
    flow.compute = [&](std::size_t first, ConstFrameView input, std::span<const FrameView> outputs) {
      first == 4 ? fail("compute") : counting.flow.compute(first, input, outputs);
    };
    flow.write = [&](std::size_t output, ConstFrameView chunk) {
      counting.written[0].size() == 3 ? fail("write") : counting.flow.write(output, chunk);
    };
    EXPECT_EQ(error_of([&] { stream(flow, {.threads = threads}); }), "write");
  }
}

TEST(Stream, APoolHandsItsMemoryToTheNextStream) {
  FramePool pool;
  Counting first(20, 4, 0);
  Counting second(9, 3, 0);
  stream(first.flow, {}, &pool);
  stream(second.flow, {}, &pool);
  EXPECT_THAT(second.buffers, ::testing::IsSubsetOf(first.buffers));
}

TEST(Stream, TakesAReaderThroughAWorkspaceToAWriter) {
  const Scratch folder;
  const Mesh source = examples::lumpy_torus(100, 0.1);
  const Mesh target = examples::lumpy_torus(100, 0.3);
  write_animation(folder / "poses.pc2", source, examples::wobble(source, 70));
  const Transfer transfer(source, target, correspond(source, target), {.rigidity = 1.0, .iterations = 2});
  const Animation expected = transfer.apply(read_animation(folder / "poses.pc2"), {.backend = Backend::kCpu});
  EXPECT_THAT(write_animation(folder / "expected.npy", target, expected),
              ElementsAre(HasSubstr("did not converge")));

  AnimationReader reader({folder / "poses.pc2"});
  AnimationWriter writer(folder / "streamed.npy", target, reader.frame_count());
  EXPECT_EQ(reader.scalar(), Scalar::kFloat);
  EXPECT_EQ(writer.scalar(), Scalar::kFloat);
  TransferWorkspace workspace(transfer, {.backend = Backend::kCpu, .memory = 1});
  Verifier verifier(3, reader.frame_count());
  EXPECT_EQ(stream(reader, workspace, writer, &verifier), expected.notes());
  writer.commit();
  EXPECT_EQ(io::read_file(folder / "streamed.npy"), io::read_file(folder / "expected.npy"));
  EXPECT_THAT(verifier.result().frames, ElementsAre(0, 35, 69));
  EXPECT_GT(verifier.result().error, 0);
}

TEST(Verifier, SpreadsItsFramesHoweverTheyAreCutUp) {
  std::mt19937 random(2);
  for (int round = 0; round < 300; ++round) {
    const std::size_t total = 1 + random() % 60;
    const std::size_t count = 1 + random() % 70;
    Verifier verifier(count, total);
    std::vector<std::size_t> due;
    for (std::size_t done = 0, step = 0; done < total; done += step) {
      step = std::min<std::size_t>(random() % 9, total - done);
      for (const std::size_t frame : verifier.pass(step)) due.push_back(done + frame);
    }
    ASSERT_EQ(due, verifier.result().frames);
    ASSERT_EQ(std::set(due.begin(), due.end()).size(), std::min(count, total));
    EXPECT_EQ(due.back(), total - 1);
    if (count == 1 || total == 1) continue;
    EXPECT_EQ(due.front(), 0);
    for (std::size_t k = 1; k < due.size(); ++k) {
      EXPECT_LE(due[k] - due[k - 1], (total - 1) / (due.size() - 1) + 1);
    }
  }
}

TEST(Verifier, AllowsTheAgreementAndRoundingAndNoMore) {
  const auto outcome = [](const auto& found, const Vec3& expected) {
    Verifier verifier(1, 1);
    verifier.pass(1);
    const std::array reference{expected};
    return error_of<VerificationError>(
        [&] { verifier.compare(0, frame_of(found), frame_of(reference), {"it", 2}); });
  };
  EXPECT_EQ(outcome(std::array{1.9e-4, 0.0, 0.0}, {}), "(nothing was thrown)");
  EXPECT_THAT(outcome(std::array{2.2e-4, 0.0, 0.0}, {}), HasSubstr("1.1e-04 of the diagonal"));
  EXPECT_THAT(outcome(std::array{0.0, std::nan(""), 0.0}, {}), HasSubstr("verification failed"));
  // Floats near a million lie 1/16 apart.
  EXPECT_EQ(outcome(std::array{1e6F, 0.0F, 0.0F}, {1e6 + 0.03, 0, 0}), "(nothing was thrown)");
  EXPECT_THAT(outcome(std::array{1e6, 0.0, 0.0}, {1e6 + 0.03, 0, 0}), HasSubstr("verification failed"));
  EXPECT_THAT(outcome(std::array{1e6F, 0.0F, 0.0F}, {1e6 + 0.3, 0, 0}), HasSubstr("verification failed"));
}

TEST(Views, AreCheckedBeforeAnyWork) {
  const Mesh mesh = examples::lumpy_torus(100);
  const std::size_t size = mesh.vertex_count();
  TransferWorkspace workspace(Transfer(mesh, mesh, correspond(mesh, mesh)), {.backend = Backend::kCpu});
  std::vector<float> room(3 * 2 * size);
  EXPECT_THAT(error_of([&] { pliant::frames_of(room, size + 1); }), HasSubstr("no whole number of frames"));
  EXPECT_THAT(error_of([&] { workspace.apply(frame_of(mesh.positions), pliant::frames_of(room, size)); }),
              HasSubstr("must hold 1 frame"));
  EXPECT_THAT(error_of([&] {
                workspace.apply(frame_of(mesh.positions), {nullptr, Scalar::kFloat, Place::kHost, 1, size});
              }),
              HasSubstr("is null"));
  EXPECT_THAT(error_of<BackendUnavailable>([&] {
                workspace.apply(frame_of(mesh.positions),
                                {room.data(), Scalar::kFloat, Place::kDevice, 1, size});
              }),
              HasSubstr("need the cuda backend"));
}

TEST(Views, PosesInOtherUnitsGetANote) {
  const Mesh mesh = examples::lumpy_torus(100);
  Animation poses = examples::wobble(mesh, 2);
  const Transfer transfer(mesh, mesh, correspond(mesh, mesh));
  EXPECT_THAT(transfer.apply(poses).notes(), ElementsAre());
  for (Vec3& p : poses.positions()) p = 100 * p;
  EXPECT_THAT(transfer.apply(poses).notes(), ElementsAre(HasSubstr("different units")));
}

}  // namespace
}  // namespace pliant::test
