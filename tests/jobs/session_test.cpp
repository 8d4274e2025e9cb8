// Jobs as values: their tables, the keys of their plans, sessions and batches.

#include <fmt/format.h>

#include <map>

#include "jobs/tables.hpp"
#include "support/support.hpp"

namespace pliant::test {
namespace {

namespace fs = std::filesystem;
using jobs::Option;
using jobs::Strings;

/// Works in a copy of the released files, which has a small input of every kind.
class Jobs : public ::testing::Test {
 protected:
  Jobs() {
    fs::copy(sample("../released/files"), folder_ / ".", fs::copy_options::recursive);
    fs::current_path(folder_ / ".");
    Mesh wide = read_mesh("worm.obj");
    for (Vec3& p : wide.positions) p.y *= 1.5;
    write_mesh("wide.obj", wide);
    Mesh fat = read_mesh("grub.obj");
    for (Vec3& p : fat.positions) p.z *= 1.5;
    write_mesh("fat.obj", fat);
    write_map("other.map", correspond(wide, fat, read_markers("markers.txt"), {.max_distance = 0.02}));
    std::vector<Marker> markers = read_markers("markers.txt");
    std::string fewer;
    for (std::size_t m = 1; m < markers.size(); ++m) {
      fewer += fmt::format("{} {}\n", markers[m].source, markers[m].target);
    }
    folder_.write("fewer.txt", fewer);
    const auto write_points = [&](const char* name, const Mesh& mesh, Index Marker::* side) {
      std::string lines;
      for (const Marker& marker : std::span(markers).subspan(2)) {
        const auto [x, y, z] = mesh.positions[marker.*side];
        lines += fmt::format("{} {} {}\n", x, y, z);
      }
      folder_.write(name, lines);
    };
    write_points("worm.xyz", read_mesh("worm.obj"), &Marker::source);
    write_points("grub.xyz", read_mesh("grub.obj"), &Marker::target);
    std::string mask;
    for (std::size_t v = 0; v < wide.vertex_count(); ++v) mask += 3 * v < wide.vertex_count() ? "0\n" : "1\n";
    folder_.write("mask.txt", mask);
  }
  ~Jobs() override { fs::current_path(before_); }

  const TransferJob transfer{.source = "worm.obj",
                             .target = "grub.obj",
                             .poses = {"curl.npy"},
                             .output = "out.npy",
                             .markers = "markers.txt",
                             .solve = {.rigidity = 0.5}};

  /// What a job wrote, or why it failed.
  static std::string result_of(Session& session, const Job& job) {
    try {
      return io::read_file(session.run(job).written.at(0));
    } catch (const InputError& error) {
      return error.what();
    }
  }

 private:
  fs::path before_ = fs::current_path();
  Scratch folder_;
};

/// Other values for a row, which need no list to be kept of them unless they are files.
std::vector<Strings> variations(const Option& row) {
  static const std::map<std::string, Strings> kFiles{{"source", {"wide.obj"}},
                                                     {"target", {"fat.obj"}},
                                                     {"mesh", {"fat.obj"}},
                                                     {"markers", {"fewer.txt"}},
                                                     {"map", {"other.map"}},
                                                     {"poses", {"curl.00.obj"}},
                                                     {"rigidity", {"weights.txt"}},
                                                     {"handles", {"pins.txt"}},
                                                     {"animation-weight", {"weights.txt"}},
                                                     {"weights", {"weights.txt"}},
                                                     {"tool", {"curved.json"}},
                                                     {"meshes", {"wide.obj", "fat.obj"}},
                                                     {"kit", {"kit.json"}},
                                                     {"drawing", {"eel.svg"}},
                                                     {"use-matching", {"matching.npy"}},
                                                     {"source-mask", {"mask.txt"}},
                                                     {"path", {"path.txt"}},
                                                     {"graph", {"graph.json"}},
                                                     {"script", {"script.json"}},
                                                     {"source-markers", {"worm.xyz"}},
                                                     {"target-markers", {"grub.xyz"}},
                                                     {"joint-map", {"pairs.json"}},
                                                     {"features", {"features.json"}},
                                                     {"surface", {"fat.obj"}},
                                                     {"rig-corrections", {"corrections.json"}}};
  std::vector<Strings> all;
  if (!row.is_listed || row.role == Option::Role::kOutput) return all;
  if (row.role == Option::Role::kInput) return {kFiles.at(row.name)};
  if (row.arity == Option::Arity::kFlag) return {{"true"}};
  for (const std::string& choice : row.choices) all.push_back({choice});
  for (const char* number : {row.type == "N" ? "2" : "0.7", row.type == "N" ? "1" : "0.02"}) {
    if (row.check) all.emplace_back(row.arity == Option::Arity::kThree ? 3 : 1, number);
  }
  return all;
}

TEST_F(Jobs, EveryOptionThatChangesAPlanChangesItsKey) {
  TransferJob mapped = transfer;
  mapped.markers = {};
  mapped.map = "worm-grub.map";
  const std::vector<Job> bases{transfer,
                               mapped,
                               CorrespondJob{"worm.obj", "grub.obj", "out.map", "markers.txt"},
                               ArapJob{"grub.obj", "handles.csv", "out.npy"},
                               DeformJob{"grub.obj", "tool.json", "out.npy"},
                               MorphJob{{"worm.obj", "grub.obj"}, "out.npy", 3},
                               MorphJob{.meshes = {"worm.obj", "grub.obj"},
                                        .output = "out.npy",
                                        .frames = 3,
                                        .method = MorphMethod::kSurface,
                                        .markers = "markers.txt"},
                               CreatureJob{.drawing = "fish.csv", .output = "out.npy", .frames = 2}};
  std::size_t changes = 0;
  for (const Job& base : bases) {
    // This session has the plans of the job as it was, and of every variation before.
    Session warm;
    const std::string unchanged = result_of(warm, base);
    ASSERT_TRUE(unchanged.starts_with("\x93NUMPY") || unchanged.starts_with("{")) << unchanged;
    for (std::size_t r = 0;; ++r) {
      Job job = base;
      jobs::Table table;
      jobs::declare(table, job);
      if (r == table.rows().size()) break;
      for (const Option& row = table.rows()[r]; const Strings& words : variations(row)) {
        row.set(words);
        Session cold;
        const std::string expected = result_of(cold, job);
        EXPECT_TRUE(result_of(warm, job) == expected)
            << jobs::command_of(job) << " --" << row.name << ' ' << words[0];
        if (expected != unchanged) ++changes;
      }
    }
  }
  EXPECT_GT(changes, 100);
}

TEST_F(Jobs, PaintedWeightsAndHandleVerticesAreInTheKey) {
  TransferJob painted = transfer;
  painted.solve.rigidity = std::vector(read_mesh("grub.obj").vertex_count(), 0.1);
  TransferJob held = transfer;
  held.solve.handles = {3};
  Session session;
  const std::string plain = result_of(session, transfer);
  EXPECT_NE(result_of(session, painted), plain);
  EXPECT_NE(result_of(session, held), plain);
}

TEST_F(Jobs, ASessionKeepsAPlanUntilOneOfItsFilesChanges) {
  Session session;
  std::size_t fits = 0;
  const Observer counting{.describe = [&](const std::string& line) {
    fits += line.find("matched") != std::string::npos ? 1 : 0;
  }};
  session.run(transfer, counting);
  const Outcome again = session.run(transfer, counting);
  EXPECT_EQ(fits, 1);
  EXPECT_THAT(again.read, ::testing::UnorderedElementsAre("worm.obj", "grub.obj", "markers.txt", "curl.npy"));

  for (const auto& [file, other] : {std::pair("grub.obj", "fat.obj"), std::pair("worm.obj", "wide.obj"),
                                    std::pair("markers.txt", "fewer.txt")}) {
    const std::string before = result_of(session, transfer);
    fs::rename(other, file);
    Session fresh;
    const std::string after = result_of(session, transfer);
    EXPECT_TRUE(after != before && after == result_of(fresh, transfer)) << file;
  }
}

TEST_F(Jobs, AnOutcomeSaysAllThatTheCommandWould) {
  TransferJob job = transfer;
  job.solve.iterations = 2;
  job.common = {.backend = Backend::kCpu, .verify = 1};
  const Outcome outcome = Session().run(job);
  EXPECT_FALSE(outcome.converged);
  EXPECT_THAT(outcome.notes, ::testing::Contains(HasSubstr("did not converge in 2 iterations")));
  EXPECT_EQ(outcome.backend, Backend::kCpu);
  EXPECT_EQ(outcome.frames, read_animation("curl.npy").frame_count());
  EXPECT_THAT(outcome.verification->frames, ElementsAre(outcome.frames - 1));
  EXPECT_THAT(outcome.written, ElementsAre("out.npy"));
  EXPECT_THAT(Session().run(InfoJob{"worm.obj"}).printed, HasSubstr("vertices"));
}

TEST_F(Jobs, AValueIsHeldToItsTableAsAFlagIs) {
  const auto refusal = [](const Job& job) { return error_of([&] { Session().run(job); }); };
  EXPECT_EQ(refusal(TransferJob{.source = "worm.obj"}), "--target is required");
  EXPECT_EQ(refusal(MorphJob{{"worm.obj", "grub.obj"}, "out.npy", 0}), "--frames 0: the least is 1");
  EXPECT_EQ(refusal(ConvertJob{.input = "curl.npy", .output = "a.npy", .frame = 1, .rest = true}),
            "--rest excludes --frame");
  EXPECT_EQ(refusal(CreatureJob{.drawing = "fish.csv", .output = "a.npy", .loop = true}),
            "--loop requires --path");
  EXPECT_THAT(refusal(ConvertJob{"curl.npy", "curl.npy"}), HasSubstr("also an input"));
  // Each default is a value of its own row.
  for (const Job& blank : jobs::blank_jobs()) {
    for (const jobs::JobTable all(blank); const Option& row : all.table.rows()) {
      EXPECT_NO_THROW(row.check ? row.check() : void()) << row.name;
      for (const Strings& others : {row.excluded, row.needed}) {
        for (const std::string& other : others) EXPECT_NE(all.table.find(other), nullptr) << other;
      }
    }
  }
}

TEST_F(Jobs, ABatchOfValuesRunsInOrderOfNeedAndSkipsWhatIsDone) {
  TransferJob mapped = transfer;
  mapped.markers = {};
  mapped.map = "new.map";
  const std::vector<Job> all{CorrespondJob{"worm.obj", "grub.obj", "new.map", "markers.txt"}, mapped,
                             ConvertJob{"missing.obj", "a.ply"}, ConvertJob{"a.ply", "b.ply"}};
  using Status = BatchResult::Status;
  const auto statuses = [&](const std::vector<Job>& jobs) {
    std::vector<Status> found;
    for (const BatchResult& result : run_batch(jobs, {.state = "state"})) found.push_back(result.status);
    return found;
  };
  EXPECT_THAT(statuses(all), ElementsAre(Status::kDone, Status::kDone, Status::kFailed, Status::kFailed));
  const std::string batched = io::read_file("out.npy");
  EXPECT_THAT(statuses(all),
              ElementsAre(Status::kSkipped, Status::kSkipped, Status::kFailed, Status::kFailed));
  mapped.solve.rigidity = 0.6;
  EXPECT_THAT(statuses({all[0], mapped}), ElementsAre(Status::kSkipped, Status::kDone));
  Session session;
  EXPECT_TRUE(result_of(session, transfer) == batched);
  EXPECT_THAT(error_of([&] { run_batch(std::vector<Job>{transfer, transfer}); }),
              HasSubstr("both job 0 and job 1"));
}

TEST(Keywords, StandForFlagsButNotForAUsersText) {
  EXPECT_EQ(jobs::with_keywords("raise --local-iterations, or use --weld none"),
            R"(raise local_iterations, or use weld="none")");
  EXPECT_EQ(jobs::with_keywords("--iterations 0: the least is 1"), "iterations=0: the least is 1");
  EXPECT_EQ(jobs::with_keywords("a--weld --weld.obj --nothing --"), "a--weld --weld.obj --nothing --");
}

}  // namespace
}  // namespace pliant::test
