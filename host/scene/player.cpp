#include "scene/player.hpp"

#include <algorithm>
#include <numeric>

namespace pliant::scene {
namespace {

class GraphSource final : public Source {
 public:
  GraphSource(StateGraph graph, Script script)
      : graph_(std::move(graph)),
        script_(std::move(script)),
        duration_(Player(graph_, script_, {.backend = Backend::kCpu}).duration()) {}

  [[nodiscard]] double duration() const override { return duration_; }

  void sample(std::span<const double> times, const Execution& execution, Animation& frames) const override {
    std::vector<std::size_t> order(times.size());
    std::iota(order.begin(), order.end(), 0U);
    std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) { return times[a] < times[b]; });
    Player player(graph_, script_, execution);
    for (const std::size_t f : order) player.seek(std::max(times[f], 0.0)).apply(frames.view().slice(f));
  }

 private:
  StateGraph graph_;
  Script script_;
  double duration_;
};

}  // namespace

std::shared_ptr<const Source> open_player(const StateGraph& graph, const Script& script) {
  return std::make_shared<const GraphSource>(graph, script);
}

}  // namespace pliant::scene
