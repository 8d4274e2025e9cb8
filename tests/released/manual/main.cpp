// The examples of docs/api.md. Each may use what those before it declared, or declare it anew.

#include <pliant/pliant.hpp>

int main() {
  const auto source = pliant::read_mesh("dog.obj");
  const auto target = pliant::read_mesh("sauropod.obj");
  const auto map = pliant::correspond(source, target, pliant::read_markers("markers.txt"));
  const pliant::Transfer transfer(source, target, map, {.rigidity = 0.5});
  pliant::write_animation("sauropod.glb", target, transfer.apply(pliant::read_animation("gallop.npy")));
  {
    pliant::AnimationReader poses({"gallop.npy"});
    pliant::AnimationWriter output("sauropod.pc2", target, poses.frame_count());
    pliant::TransferWorkspace workspace(transfer, {.memory = 256 << 20});
    for (std::size_t done = 0; done < poses.frame_count(); done += workspace.chunk_frames()) {
      output.write(workspace.apply(poses.read(workspace.chunk_frames()))[0].frames);
    }
    output.commit();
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
          pliant::Animation bent(source.vertex_count(), 1), moved(target.vertex_count(), 1);
          const std::vector<pliant::LatticeJob> jobs{
              {lattice, source.positions, tool.deformed, bent.positions()},
              {lattice, target.positions, tool.deformed, moved.positions(), lattice.fit(target.positions)}};
          const std::vector<pliant::LatticeReport> reports = pliant::LatticeWorkspace().apply(jobs);
          {
            const pliant::Matching matching = pliant::match_facets(source, target);
            const auto loose = pliant::Morph::facets(source, target, matching.main);
            pliant::write_animation("loose.glb", loose.mesh(), loose.frames(25));

            const auto skin = pliant::Morph::surface(source, target, pliant::read_markers("markers.txt"));
            pliant::write_animation("skin.glb", skin.mesh(), skin.frames(25));
            {
              const pliant::Creature fish(pliant::read_drawing("fish.svg"),
                                          pliant::Kit(pliant::read_kit("dragon.json")));
              pliant::Population lake;
              const auto id = lake.add(fish, {.position = {0, 1, 0}, .size = 2});
              lake.set_target(id, {10, 0, 3});
              std::vector<float> positions(3 * lake.vertex_count());
              for (int frame = 0; frame < 600; ++frame) {
                lake.advance(1.0 / 60);
                lake.read(positions);
              }
              {
                const pliant::StateGraph graph(pliant::read_graph("data/states/character.json"));
                pliant::Crowd crowd(graph, 1000);
                crowd.set_goals(std::vector(1000, graph.state("swim")));
                std::vector<float> poses(3 * 1000 * graph.description().mesh.vertex_count());
                crowd.advance(1.0 / 60);
                crowd.read(poses);
              }
            }
          }
        }
      }
    }
  }
}
