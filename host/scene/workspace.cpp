// Evaluates a scene from its leaves up, as section 5.2 of Coquillart and Jancène (1991) does, but for many
// frames at once, and with all the AFFD nodes of a level in one batch.

#include <algorithm>
#include <cmath>

#include <optional>

#include "core/fail.hpp"
#include "lattice/findings.hpp"
#include "lattice/subdivide.hpp"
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
  /// One frame for a still node. A still leaf has none, and lends its mesh's.
  Animation points;
  const Mesh* leaf = nullptr;
  std::vector<Affine> motion;

  [[nodiscard]] std::span<const Vec3> frame(std::size_t f) const {
    return leaf != nullptr ? leaf->positions : points.frame(std::min(f, points.frame_count() - 1));
  }
  /// In the parent's space.
  void place(std::size_t f, std::span<Vec3> to) const {
    std::transform(frame(f).begin(), frame(f).end(), to.begin(), motion[f]);
  }
};

/// What an AFFD node keeps between chunks.
struct Deformer {
  std::optional<Lattice> lattice;
  std::optional<Embedding> embedding;
  Animation finals;
  /// The first of its jobs in the last chunk.
  std::optional<LatticeJob> job;
  /// The object's points in the frames in which it is scaled flat, and so has no space of its own to work in.
  std::vector<std::vector<Vec3>> flattened;
  lattice::Findings findings;
  std::optional<double> searched_at;
};

double share_of(const Node& node, const scene::Segment& segment) {
  const double t = segment.t;
  return node.keys[segment.from].interpolation == scene::Interpolation::kSmooth ? t * t * (3 - 2 * t) : t;
}

}  // namespace

class SceneWorkspace::State {
 public:
  State(std::shared_ptr<const scene::Graph> graph, const Execution& execution)
      : graph_(std::move(graph)),
        nodes_(graph_->nodes),
        execution_(execution),
        lattices_(execution),
        values_(nodes_.size()),
        deformers_(nodes_.size()) {}

  [[nodiscard]] Backend backend() const { return lattices_.backend(); }

  [[nodiscard]] std::size_t chunk_frames() const {
    std::size_t points = nodes_.back().point_count;
    for (const Node& node : nodes_) {
      points += sizeof(Affine) / sizeof(Vec3) + (node.still ? 0 : node.point_count);
    }
    return lattices_.chunk_frames(points);
  }

  void evaluate(std::span<const double> times, Animation& frames) {
    if (frames.vertex_count() != nodes_.back().point_count) frames = Animation(nodes_.back().point_count);
    frames.resize(times.size());
    if (times.empty()) return;
    update(times);
    for (std::size_t f = 0; f < times.size(); ++f) values_.back().place(f, frames.frame(f));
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
      for (std::string& note : deformers_[n].findings.notes(nodes_[n].place, "its object")) {
        notes.push_back(std::move(note));
      }
    }
    return notes;
  }

 private:
  [[nodiscard]] const Value& child(std::size_t n, std::size_t c) const {
    return values_[nodes_[n].children[c]];
  }

  void update(std::span<const double> times) {
    if (!std::all_of(times.begin(), times.end(), [](double t) { return std::abs(t) < 1e12; })) {
      fail("a time is NaN, or far too large");
    }
    for (std::size_t level = 0; level <= nodes_.back().level; ++level) {
      std::vector<LatticeJob> jobs;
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
      for (std::size_t j = 0; j < jobs.size(); ++j) deformers_[owners[j]].findings.add(jobs[j], reports[j]);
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
    if (node.rule == Rule::kLeaf && node.still) value.leaf = node.mesh.get();
    if (value.leaf != nullptr || (node.still && has_run_)) return {};
    if (value.points.vertex_count() == 0) value.points = Animation(node.point_count);
    value.points.resize(node.still ? 1 : times.size());
    return times.first(value.points.frame_count());
  }

  void combine(std::size_t n, std::span<const double> times) {
    const Node& node = nodes_[n];
    if (node.source) return node.source->sample(times, execution_, values_[n].points);
    for (std::size_t f = 0; f < times.size(); ++f) {
      const std::span<Vec3> points = values_[n].points.frame(f);
      if (node.rule == Rule::kMetamorphic) {
        const scene::Segment segment = scene::segment_at(node.keys, times[f]);
        const double share = share_of(node, segment);
        const Value& next = child(n, segment.to);
        const std::span<const Vec3> goal = next.frame(f);
        child(n, segment.from).place(f, points);
        for (std::size_t i = 0; i < points.size(); ++i) {
          points[i] += share * (next.motion[f](goal[i]) - points[i]);
        }
        continue;
      }
      for (std::size_t c = 0, first = 0; c < node.children.size();
           first += nodes_[node.children[c++]].point_count) {
        child(n, c).place(f, points.subspan(first));
      }
      const double strength = node.strength.at(times[f])[0];
      for (std::size_t i = 0, half = points.size() / 2; node.rule == Rule::kTool && i < half; ++i) {
        points[half + i] = points[i] + strength * (points[half + i] - points[i]);
      }
    }
  }

  /// Adds a job for each run of frames in which neither the object nor the initial lattice moves.
  void queue(std::size_t n, std::span<const double> times, std::vector<LatticeJob>& jobs) {
    const Node& node = nodes_[n];
    const Value& object = child(n, 0);
    const Value& tool = child(n, 1);
    const LatticeLayout& layout = nodes_[node.children[1]].layout;
    Deformer& deformer = deformers_[n];
    deformer.finals = Animation(layout.point_count(), times.size());
    deformer.flattened.clear();
    bool still = nodes_[node.children[0]].still;
    const std::size_t first_job = jobs.size();
    for (std::size_t f = 0; f < times.size(); ++f) {
      const std::span<const Vec3> initial = tool.frame(f).first(layout.point_count());
      const std::span<Vec3> final = deformer.finals.frame(f);
      std::copy_n(tool.frame(f).last(final.size()).begin(), final.size(), final.begin());
      blaming(fmt::format("{}: at {:g} s", nodes_[node.children[1]].place, times[f]), [&] {
        if (!is_invertible(tool.motion[f])) fail("the tool is scaled flat; use \"strength\" to turn it off");
        if (!deformer.lattice ||
            !std::equal(initial.begin(), initial.end(), deformer.lattice->rest().begin())) {
          deformer.lattice.emplace(layout, initial);
        }
        search_for_folds(n, final, times[f]);
      });
      LatticeJob job{*deformer.lattice,          object.frame(f), final,
                     values_[n].points.frame(f), tool.motion[f],  node.weights};
      if (is_invertible(object.motion[f])) {
        job.placement = inverse(object.motion[f]) * tool.motion[f];
      } else {
        object.place(f, deformer.flattened.emplace_back(node.point_count));
        job.points = deformer.flattened.back();
        still = false;
      }
      if (f == 0) deformer.job = job;
      if (f > 0 && still && job.lattice.tables() == jobs.back().lattice.tables() &&
          job.placement == jobs.back().placement) {
        LatticeJob& run = jobs.back();
        run.deformed = {run.deformed.data(), run.deformed.size() + job.deformed.size()};
        run.result = {run.result.data(), run.result.size() + job.result.size()};
      } else {
        jobs.push_back(job);
      }
    }
    if (still && jobs.size() == first_job + 1) reuse_embedding(deformer, jobs.back(), times.size());
  }

  void reuse_embedding(Deformer& deformer, LatticeJob& job, std::size_t frames) {
    if (!job.lattice.is_curved()) return;
    if (!deformer.embedding || !deformer.embedding->fits(job, job.points.size())) {
      if (frames == 1) return;
      deformer.embedding = lattices_.embed(job);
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
      probes.interpolate(range, values_[n].frame(0));
    } else if (node.rule == Rule::kAffd) {
      probe(node.children[0], time, probes, range);
      LatticeJob job = *deformers_[n].job;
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
  Execution execution_;
  LatticeWorkspace lattices_;
  std::vector<Value> values_;
  std::vector<Deformer> deformers_;
  bool has_run_ = false;
};

SceneWorkspace::SceneWorkspace(const Scene& scene, const Execution& execution)
    : state_(std::make_unique<State>(scene.graph_, execution)) {}
SceneWorkspace::SceneWorkspace(SceneWorkspace&&) noexcept = default;
SceneWorkspace& SceneWorkspace::operator=(SceneWorkspace&&) noexcept = default;
SceneWorkspace::~SceneWorkspace() = default;

Backend SceneWorkspace::backend() const { return state_->backend(); }
std::size_t SceneWorkspace::chunk_frames() const { return state_->chunk_frames(); }
void SceneWorkspace::evaluate(std::span<const double> times, Animation& frames) {
  state_->evaluate(times, frames);
}
Mesh SceneWorkspace::subdivide(double time, double error) { return state_->subdivide(time, error); }
Notes SceneWorkspace::notes() const { return state_->notes(); }

Animation Scene::animate(const Execution& execution) const {
  std::vector<double> times(frames_in(duration(), fps()));
  for (std::size_t f = 0; f < times.size(); ++f) times[f] = static_cast<double>(f) / fps();
  Animation frames;
  SceneWorkspace(*this, execution).evaluate(times, frames);
  return frames;
}

}  // namespace pliant
