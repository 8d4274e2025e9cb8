// The examples of docs/api.md. Each may use what those before it declared, or declare it anew.

#include <pliant/pliant.hpp>

int main() {
  const pliant::TransferJob job{.source = "dog.obj",
                                .target = "sauropod.obj",
                                .poses = "gallop.npy",
                                .output = "job.glb",
                                .common = {.verify = 3}};
  const pliant::Outcome outcome = pliant::Session().run(job);
  for (const std::string& note : outcome.notes) std::puts(note.c_str());
  {
    const std::vector<pliant::Job> list{job, pliant::PreviewJob{.input = "job.glb", .output = "job.png"}};
    for (const pliant::BatchResult& result : pliant::run_batch(list, {.state = "list.state"}))
      std::puts(result.error.c_str());
    {
      const auto source = pliant::read_mesh("dog.obj");
      const auto target = pliant::read_mesh("sauropod.obj");
      const auto map = pliant::correspond(source, target);
      const pliant::Transfer transfer(source, target, map, {.rigidity = 0.5});
      pliant::write_animation("sauropod.glb", target, transfer.apply(pliant::read_animation("gallop.npy")));
      {
        pliant::AnimationReader poses({"gallop.npy"});
        pliant::AnimationWriter output("sauropod.pc2", target, poses.frame_count());
        pliant::TransferWorkspace workspace(transfer, {.memory = 256 << 20});
        const pliant::Notes notes = pliant::stream(poses, workspace, output);
        output.commit();
        {
          const pliant::Animation gallop = pliant::read_animation("gallop.npy");
          std::vector<float> result(3 * target.vertex_count() * gallop.frame_count());
          pliant::Verifier verifier(3, gallop.frame_count());
          const pliant::SolveReport report = workspace.apply(
              gallop.view(), pliant::frames_of(result, target.vertex_count()), {.verifier = &verifier});
          {
            pliant::Handles handles;
            handles.add_key(0, target.positions[0]);
            handles.add_key(5000, target.positions[5000]);
            handles.add_key(5000, target.positions[5000] + pliant::Vec3{0, 0.3, 0}, 11);
            const pliant::Arap arap(target, {.handles = handles.vertices()});
            pliant::write_animation("lifted.glb", target, arap.apply(handles.sample()));
            {
              const pliant::Tool tool = pliant::read_tool("tool.json");
              pliant::write_animation("bent.glb", target, pliant::deform(target.positions, tool, 24));

              const pliant::Scene scene = pliant::read_scene("data/lattices/spring.json");
              pliant::write_animation("spring.glb", scene.mesh(), scene.animate(), {.fps = scene.fps()});
              {
                const pliant::Lattice lattice(tool);
                pliant::Animation bent(gallop.vertex_count(), gallop.frame_count());
                const std::vector<pliant::Deformation> work{
                    {lattice, gallop.view(), tool.deformed, bent.view()}};
                const std::vector<pliant::LatticeReport> reports = pliant::LatticeWorkspace().apply(work);
                {
                  const pliant::Matching matching = pliant::match_facets(source, target);
                  const auto loose = pliant::Morph::facets(source, target, matching.main);
                  pliant::write_animation("loose.glb", loose.mesh(), loose.frames(25));

                  const auto skin =
                      pliant::Morph::surface(source, target, pliant::read_markers("markers.txt"));
                  pliant::write_animation("skin.glb", skin.mesh(), skin.frames(25));
                  {
                    const pliant::Creature fish(pliant::read_drawing("fish.svg"),
                                                pliant::Kit(pliant::read_kit("dragon.json")));
                    pliant::Population lake;
                    const auto id = lake.add(fish, {.position = {0, 1, 0}, .size = 2});
                    lake.set_target(id, {10, 0, 3});
                    std::vector<float> positions(3 * lake.vertex_count());
                    for (int frame = 0; frame < 600; ++frame) {
                      lake.apply(std::array{1.0 / 60}, pliant::frame_of(positions));
                    }
                    {
                      const pliant::StateGraph graph(pliant::read_graph("data/states/character.json"));
                      pliant::Crowd crowd(graph, 1000);
                      crowd.set_goals(std::vector(1000, graph.state("swim")));
                      std::vector<float> poses(3 * 1000 * graph.description().mesh.vertex_count());
                      crowd.advance(1.0 / 60);
                      crowd.apply(pliant::frames_of(poses, graph.description().mesh.vertex_count()));
                      {
                        const auto dog = pliant::read_mesh("dog.obj");
                        const auto gallop = pliant::read_animation("gallop.npy");
                        pliant::write_animation(
                            "rigged.glb", dog, gallop,
                            {.clips = {{"gallop", 24}}, .compact = {.bones = 20, .max_error = 0.01}});

                        const pliant::Skin rig = pliant::fit_skin(dog, gallop.view(), 20);
                        std::vector<pliant::Affine> bones(gallop.frame_count() * rig.joints.size());
                        pliant::SkinWorkspace(rig).apply(gallop.view(), bones);
                        const pliant::Animation replayed = rig.play(bones);
                        {
                          const auto body = pliant::read_mesh("dog.obj");
                          const auto strides = pliant::read_animation("gallop.npy");
                          pliant::TransferWorkspace solver(
                              pliant::Transfer(body, body, pliant::correspond(body, body)));
                          pliant::Animation by_poses = strides;
                          solver.gradient(strides.view(), {},
                                          {.cotangent = strides.view(), .poses = by_poses.view()});

                          const std::vector<pliant::Index> offsets{0, 2, 4}, columns{0, 1, 0, 1};
                          std::vector<double> values{2, -1, -1, 2}, b{1, 0};
                          const pliant::ColumnView column{.data = b.data(), .rows = 2};
                          pliant::LinearWorkspace(pliant::LinearSystem({offsets, columns, values}))
                              .solve(column, column, {.refine = true});
                        }
                      }
                    }
                  }
                }
              }
            }
          }
        }
      }
    }
  }
}
