// Evaluates a scene from its leaves up, as section 5.2 of Coquillart and Jancène (1991) does, but for many
// frames at once, and with all the AFFD nodes of a level in one batch. On CUDA the meshes' points stay on
// the device from the leaves to the root. Lattices' own points stay on the host, which compiles them.

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <optional>

#include "core/fail.hpp"
#include "core/progress.hpp"
#include "device/backend.hpp"
#include "device/choice.hpp"
#include "device/frames.hpp"
#include "interrupt.hpp"
#include "lattice/findings.hpp"
#include "lattice/subdivide.hpp"
#include "lattice/tears.hpp"
#include "scene/graph.hpp"

namespace pliant {
namespace {

using lattice::Probes;
using scene::Node;
using Rule = Node::Rule;

/// How many times in its duration a scene's changing lattices are searched for folds, at most.
constexpr double kFoldSearches = 32;

/// A node's points in a chunk of frames. The motion is kept apart, so that a node that only travels costs
/// nothing for each point, and keeps its embedding.
struct Value {
  /// One frame for a still node. A still leaf lends its mesh's; any other node's are in `buffer`.
  ConstFrameView points;
  FrameBuffer buffer;
  /// For a leaf that moves: its points on the host.
  Animation sampled;
  std::vector<Affine> motion;

  [[nodiscard]] ConstFrameView frame(std::size_t f) const {
    return points.slice(std::min(f, points.frames - 1));
  }
  /// For a lattice or a tool.
  [[nodiscard]] std::span<const Vec3> on_host(std::size_t f) const {
    return {static_cast<const Vec3*>(frame(f).data), points.vertices};
  }
  /// Gives the points in the parent's space.
  [[nodiscard]] kernels::BlendTask placing(std::size_t f) const {
    return {points.vertices, kernels::points_of(frame(f)), motion[f]};
  }
};

/// What an AFFD node keeps between chunks.
/// Of the frames in which a tool held only part of its object, the one in which its points moved furthest.
struct WidestFrame {
  void add(const Deformation& job) {
    const std::span<const Vec3> rest = job.lattice.rest();
    std::optional<std::size_t> widest;
    for (std::size_t c = 0; c < job.deformed.size(); ++c) {
      const double moved = norm(job.deformed[c] - rest[c % rest.size()]);
      if (moved > furthest) widest = c - c % rest.size();
      furthest = std::max(furthest, moved);
    }
    if (!widest) return;
    lattice = job.lattice;
    placement = job.placement;
    deformed.assign(&job.deformed[*widest], &job.deformed[*widest] + rest.size());
  }

  std::optional<Lattice> lattice;
  Affine placement;
  std::vector<Vec3> deformed;
  double furthest = 0;
};

struct Deformer {
  std::optional<Lattice> lattice;
  std::optional<Embedding> embedding;
  Animation finals;
  /// Its lattices and weights in the last chunk's first frame.
  std::optional<Deformation> job;
  /// The object's points in the frames in which it is scaled flat, and so has no space of its own to work in.
  std::deque<FrameBuffer> flattened;
  lattice::Findings findings;
  WidestFrame widest;
  std::optional<double> searched_at;
};

double share_of(const Node& node, const scene::Segment& segment) {
  const double t = segment.t;
  return node.keys[segment.from].interpolation == scene::Interpolation::kSmooth ? t * t * (3 - 2 * t) : t;
}

Workload workload_of(const scene::Graph& graph, std::size_t frames) {
  Workload work{.frames = static_cast<double>(frames), .device_bytes = 128 << 20U};
  for (const Node& node : graph.nodes) {
    const auto points = static_cast<double>(node.point_count);
    if (node.kind != Node::Kind::kMesh) continue;
    work.device_bytes += 24 * points;
    if (node.still) continue;
    work.bytes += 48 * points;
    work.launches += 1;
    if (node.source) work.bus_bytes += 24 * points;
    if (node.rule == Rule::kAffd) work.operations += 504 * points;
  }
  work.bus_bytes += 12 * static_cast<double>(graph.nodes.back().point_count);
  return work;
}

}  // namespace

class SceneWorkspace::State {
 public:
  State(std::shared_ptr<const scene::Graph> graph, const Execution& execution)
      : graph_(std::move(graph)),
        nodes_(graph_->nodes),
        device_(execution),
        lattices_(device_.execution()),
        blender_(device_.blend_engine()),
        host_blender_(device_.place() == Place::kHost
                          ? nullptr
                          : kernels::cpu::blend_engine(device_.execution().threads)),
        values_(nodes_.size()),
        deformers_(nodes_.size()) {
    for (std::size_t n = 0; n < nodes_.size(); ++n) values_[n].buffer = buffer_for(n);
  }

  [[nodiscard]] const Device& device() const { return device_; }

  /// A workspace on CUDA that carries on where this one is.
  [[nodiscard]] std::unique_ptr<State> moved_to_cuda() const {
    auto moved = std::make_unique<State>(graph_, device_.on_cuda());
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      moved->deformers_[n].findings = deformers_[n].findings;
      moved->deformers_[n].widest = deformers_[n].widest;
    }
    return moved;
  }

  [[nodiscard]] std::size_t chunk_frames() const {
    std::size_t points = nodes_.back().point_count;
    for (const Node& node : nodes_) {
      points += sizeof(Affine) / sizeof(Vec3) + (node.still ? 0 : node.point_count);
    }
    return lattices_.chunk_frames(points);
  }

  void apply(std::span<const double> times, FrameView frames, const ApplyOptions& options) {
    update(times);
    std::vector<kernels::BlendTask> tasks(times.size());
    for (std::size_t f = 0; f < times.size(); ++f) tasks[f] = values_.back().placing(f);
    blender_->run(tasks, kernels::points_of(frames), options.stream);
    verify(options.verifier, frames, device_.execution().device, [&](std::size_t f, Animation& expected) {
      if (!twin_) twin_ = std::make_unique<State>(graph_, Device::on_reference());
      twin_->apply(times.subspan(f, 1), expected.view(), {});
      return Verifier::Standard{graph_->mesh.name, diagonal(expected.positions())};
    });
  }

  Mesh subdivide(double time, double error) {
    update({&time, 1});
    return lattice::subdivide(graph_->mesh, error, [&](Probes& probes) {
      probe(nodes_.size() - 1, time, probes, {0, probes.size(), 0});
    });
  }

  [[nodiscard]] Notes notes() const {
    Notes notes;
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      for (Note& note : deformers_[n].findings.notes(nodes_[n].place, "its object")) {
        notes.push_back(std::move(note));
      }
      const WidestFrame& frame = deformers_[n].widest;
      if (!frame.lattice) continue;
      const Mesh& mesh = *nodes_[nodes_[n].children[0]].mesh;
      const Deformation job{.lattice = *frame.lattice,
                            .deformed = frame.deformed,
                            .placement = frame.placement,
                            .weights = nodes_[n].weights};
      for (Note& note : lattice::tears_in(mesh, job, nodes_[n].place, "its object")) {
        notes.push_back(std::move(note));
      }
    }
    return notes;
  }

 private:
  [[nodiscard]] const Value& child(std::size_t n, std::size_t c) const {
    return values_[nodes_[n].children[c]];
  }

  [[nodiscard]] Place place_of(std::size_t n) const {
    return nodes_[n].kind == Node::Kind::kMesh ? device_.place() : Place::kHost;
  }
  [[nodiscard]] FrameBuffer buffer_for(std::size_t n) const {
    return {place_of(n), device_.execution().device};
  }

  void blend(std::span<const kernels::BlendTask> tasks, FrameView result) const {
    (result.place == device_.place() ? blender_ : host_blender_)
        ->run(tasks, kernels::points_of(result), nullptr);
  }

  /// A mesh that several leaves name is uploaded once.
  ConstFrameView at_rest(std::size_t n) {
    const ConstFrameView positions = frame_of(nodes_[n].mesh->positions);
    if (place_of(n) == Place::kHost) return positions;
    if (!uploaded_.contains(positions.data)) {
      FrameBuffer buffer = buffer_for(n);
      buffer.assign(positions);
      uploaded_.emplace(positions.data, std::move(buffer));
    }
    return uploaded_[positions.data].view();
  }

  void update(std::span<const double> times) {
    if (!std::all_of(times.begin(), times.end(), [](double t) { return std::abs(t) < 1e12; })) {
      fail("a time is NaN, or far too large");
    }
    for (std::size_t level = 0; level <= nodes_.back().level; ++level) {
      std::vector<Deformation> jobs;
      std::vector<std::size_t> owners;
      for (std::size_t n = 0; n < nodes_.size(); ++n) {
        if (nodes_[n].level != level || nodes_[n].rule != Rule::kAffd) continue;
        if (const std::span due = prepare(n, times); !due.empty()) queue(n, due, jobs);
        owners.resize(jobs.size(), n);
        for (std::size_t f = 0; f < times.size(); ++f) {
          if (const Affine& own = child(n, 0).motion[f]; is_invertible(own)) {
            values_[n].motion[f] = values_[n].motion[f] * own;
          }
        }
      }
      const std::vector<LatticeReport> reports =
          blaming(graph_->mesh.name, [&] { return lattices_.apply(jobs); });
      for (std::size_t j = 0; j < jobs.size(); ++j) {
        record(owners[j], jobs[j], reports[j]);
      }
      for (std::size_t n = 0; n < nodes_.size(); ++n) {
        if (nodes_[n].level == level && nodes_[n].rule != Rule::kAffd) combine(n, prepare(n, times));
      }
    }
    has_run_ = true;
  }

  /// Sets a node's motion, and makes room for its points. Returns the times at which those are due.
  std::span<const double> prepare(std::size_t n, std::span<const double> times) {
    const Node& node = nodes_[n];
    Value& value = values_[n];
    value.motion.resize(times.size());
    for (std::size_t f = 0; f < times.size(); ++f) {
      value.motion[f] = f > 0 && node.motion.is_constant() ? value.motion[0] : node.motion.at(times[f]);
    }
    const bool lends = node.rule == Rule::kLeaf && node.still;
    if (lends) value.points = at_rest(n);
    if (lends || (node.still && has_run_)) return {};
    const std::span due = times.first(node.still ? 1 : times.size());
    if (!node.source) value.points = value.buffer.resize(due.size(), node.point_count);
    return due;
  }

  void combine(std::size_t n, std::span<const double> times) {
    const Node& node = nodes_[n];
    Value& value = values_[n];
    if (times.empty()) return;
    if (node.source) return sample(n, times);
    std::vector<kernels::BlendTask> tasks;
    for (std::size_t f = 0; f < times.size(); ++f) {
      // The points of child `from`, this share of the way to those of child `to`.
      const auto add_blend = [&](std::size_t from, std::size_t to, double share) {
        kernels::BlendTask& task = tasks.emplace_back(child(n, from).placing(f));
        task.to = kernels::points_of(child(n, to).frame(f));
        task.to_motion = child(n, to).motion[f];
        task.share = share;
      };
      if (node.rule == Rule::kMetamorphic) {
        const scene::Segment segment = scene::segment_at(node.keys, times[f]);
        add_blend(segment.from, segment.to, share_of(node, segment));
      } else if (node.rule == Rule::kTool) {
        tasks.push_back(child(n, 0).placing(f));
        add_blend(0, 1, node.strength.at(times[f])[0]);
      } else {
        for (std::size_t c = 0; c < node.children.size(); ++c) tasks.push_back(child(n, c).placing(f));
      }
    }
    blend(tasks, value.buffer.view());
  }

  void sample(std::size_t n, std::span<const double> times) {
    Value& value = values_[n];
    if (value.sampled.vertex_count() == 0) value.sampled = Animation(nodes_[n].point_count);
    value.sampled.resize(times.size());
    // The points are wanted on the host, so a GPU would only send them back.
    Execution execution = device_.execution();
    if (execution.backend == Backend::kCuda) execution.backend = Backend::kCpu;
    nodes_[n].source->sample(times, execution, value.sampled);
    value.points =
        place_of(n) == Place::kHost ? value.sampled.view() : value.buffer.assign(value.sampled.view());
  }

  /// Adds a deformation for each run of frames in which the initial lattice stays where it is on the object.
  void queue(std::size_t n, std::span<const double> times, std::vector<Deformation>& jobs) {
    const Node& node = nodes_[n];
    const Value& object = child(n, 0);
    const Value& tool = child(n, 1);
    const Node& tool_node = nodes_[node.children[1]];
    const std::size_t controls = tool_node.layout.point_count();
    Deformer& deformer = deformers_[n];
    deformer.finals = Animation(controls, times.size());
    deformer.flattened.clear();
    const bool still = nodes_[node.children[0]].still;
    const std::size_t first_job = jobs.size();
    bool may_extend = false;
    for (std::size_t f = 0; f < times.size(); ++f) {
      const std::span<const Vec3> initial = tool.on_host(f).first(controls);
      const std::span<Vec3> final = deformer.finals.frame(f);
      std::copy_n(tool.on_host(f).last(controls).begin(), controls, final.begin());
      blaming(fmt::format("{}: at {:g} s", tool_node.place, times[f]), [&] {
        if (!is_invertible(tool.motion[f])) fail("the tool is scaled flat; use \"strength\" to turn it off");
        if (!deformer.lattice ||
            !std::equal(initial.begin(), initial.end(), deformer.lattice->rest().begin())) {
          deformer.lattice.emplace(tool_node.layout, initial);
        }
        search_for_folds(n, final, times[f]);
      });
      Deformation job{*deformer.lattice, object.frame(f), final, values_[n].buffer.view().slice(f),
                      tool.motion[f],    node.weights};
      const bool flat = !is_invertible(object.motion[f]);
      if (flat) {
        const FrameView points = deformer.flattened.emplace_back(buffer_for(n)).resize(1, node.point_count);
        blend(std::array{object.placing(f)}, points);
        job.points = points;
      } else {
        job.placement = inverse(object.motion[f]) * tool.motion[f];
      }
      if (f == 0) {
        deformer.job = Deformation{.lattice = job.lattice, .deformed = final, .weights = node.weights};
      }
      if (std::exchange(may_extend, !flat) && !flat && job.lattice.tables() == jobs.back().lattice.tables() &&
          job.placement == jobs.back().placement) {
        Deformation& run = jobs.back();
        ++run.result.frames;
        if (!still) ++run.points.frames;
        if (still || !tool_node.still) run.deformed = {run.deformed.data(), run.deformed.size() + controls};
      } else {
        jobs.push_back(job);
      }
    }
    if (still && deformer.flattened.empty() && jobs.size() == first_job + 1) {
      reuse_embedding(deformer, jobs.back());
    }
  }

  void record(std::size_t n, const Deformation& job, const LatticeReport& report) {
    deformers_[n].findings.add(job.points.vertices, report);
    // Only a mesh that has no motion of its own is still at hand when the notes are made.
    const Node& object = nodes_[nodes_[n].children[0]];
    if (object.rule == Rule::kLeaf && object.kind == Node::Kind::kMesh && object.still &&
        report.outside > 0 && report.outside < job.points.vertices) {
      deformers_[n].widest.add(job);
    }
  }

  void reuse_embedding(Deformer& deformer, Deformation& job) {
    if (!job.lattice.is_curved()) return;
    if (!deformer.embedding || !deformer.embedding->fits(job.lattice, job.placement, job.points.vertices)) {
      if (job.result.frames == 1) return;
      deformer.embedding = lattices_.embed(job.lattice, job.points, job.placement);
    }
    job.embedding = &*deformer.embedding;
  }

  void search_for_folds(std::size_t n, std::span<const Vec3> final, double time) {
    Deformer& deformer = deformers_[n];
    if (deformer.searched_at && (nodes_[nodes_[n].children[1]].still ||
                                 std::abs(time - *deformer.searched_at) < graph_->duration / kFoldSearches)) {
      return;
    }
    deformer.searched_at = time;
    deformer.findings.look_for_folds(*deformer.lattice, final, fmt::format(" at {:g} s", time));
  }

  /// Takes surface points through the subtree, into the space of the node's parent, at the one time that was
  /// last evaluated.
  void probe(std::size_t n, double time, Probes& probes, const Probes::Range& range) {
    const Node& node = nodes_[n];
    const std::span<Vec3> points = probes.positions(range);
    if (points.empty()) return;
    if (node.rule == Rule::kLeaf) {
      probes.interpolate(range, node.source ? values_[n].sampled.frame(0) : std::span(node.mesh->positions));
    } else if (node.rule == Rule::kAffd) {
      probe(node.children[0], time, probes, range);
      Deformation job = *deformers_[n].job;
      job.placement = child(n, 1).motion[0];
      if (probes.deform(range, job, lattices_)) deformers_[n].findings.mark_reached();
    } else if (node.rule == Rule::kMetamorphic) {
      const scene::Segment segment = scene::segment_at(node.keys, time);
      probe(node.children[segment.to], time, probes, range);
      const std::vector<Vec3> goal(points.begin(), points.end());
      if (segment.from != segment.to) probe(node.children[segment.from], time, probes, range);
      for (std::size_t i = 0; i < points.size(); ++i) {
        points[i] += share_of(node, segment) * (goal[i] - points[i]);
      }
    } else {
      Probes::Range rest = range;
      for (const std::size_t c : node.children) {
        probe(c, time, probes, probes.take(rest, nodes_[c].point_count));
      }
    }
    std::transform(points.begin(), points.end(), points.begin(), node.motion.at(time));
  }

  std::shared_ptr<const scene::Graph> graph_;
  const std::vector<Node>& nodes_;
  Device device_;
  LatticeWorkspace lattices_;
  std::unique_ptr<kernels::BlendEngine> blender_;
  /// Only beside a GPU, for the lattices' own points.
  std::unique_ptr<kernels::BlendEngine> host_blender_;
  std::map<const void*, FrameBuffer> uploaded_;
  std::vector<Value> values_;
  std::vector<Deformer> deformers_;
  bool has_run_ = false;
  /// On the reference backend, once a frame has been verified.
  std::unique_ptr<State> twin_;
};

SceneWorkspace::SceneWorkspace(const Scene& scene, const Execution& execution)
    : state_(std::make_unique<State>(scene.graph_, execution)), vertex_count_(scene.mesh().vertex_count()) {}
SceneWorkspace::SceneWorkspace(SceneWorkspace&&) noexcept = default;
SceneWorkspace& SceneWorkspace::operator=(SceneWorkspace&&) noexcept = default;
SceneWorkspace::~SceneWorkspace() = default;

const Execution& SceneWorkspace::execution() const { return state_->device().execution(); }
std::size_t SceneWorkspace::chunk_frames() const { return state_->chunk_frames(); }

void SceneWorkspace::apply(std::span<const double> times, FrameView frames, const ApplyOptions& options) {
  check_frames("the output", frames, times.size(), vertex_count_);
  if (state_->device().must_move_for(frames.place)) state_ = state_->moved_to_cuda();
  const std::size_t most = chunk_frames();
  for (std::size_t first = 0; first < times.size(); first += most) {
    check_interrupt();
    const std::size_t count = std::min(most, times.size() - first);
    state_->apply(times.subspan(first, count), frames.slice(first, count), options);
  }
}

Mesh SceneWorkspace::subdivide(double time, double error) { return state_->subdivide(time, error); }
Notes SceneWorkspace::notes() const { return state_->notes(); }

Workload Scene::workload(std::size_t frames) const { return workload_of(*graph_, frames); }

Animation Scene::animate(const Execution& execution) const {
  const std::vector<double> times = times_of(0, frames_in(duration(), fps()), fps());
  return animate_on_chosen_backend(execution, workload(times.size()), [&](const Execution& chosen) {
    Animation frames(mesh().vertex_count(), times.size());
    SceneWorkspace workspace(*this, chosen);
    workspace.apply(times, frames.view());
    frames.notes() = workspace.notes();
    return frames;
  });
}

}  // namespace pliant
