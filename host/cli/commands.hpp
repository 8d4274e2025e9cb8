#pragma once

#include <string>

#include "checks/bench.hpp"
#include "jobs/context.hpp"

// The commands that are no jobs, as they are about the machine, write samples or serve a page. Each has its
// options, their table, and the function that carries it out.

namespace pliant::cli {

using jobs::Context;
using jobs::Json;
using jobs::Strings;

enum class Example { kQuadrupeds, kHeads, kCreatures, kPeople };
struct ExampleCommand {
  Example name = Example::kQuadrupeds;
  std::string output{};
};
void declare(jobs::Table& table, ExampleCommand& command);
void execute(const ExampleCommand& command, Context& context);

struct DevicesCommand {
  bool json = false;
};
void declare(jobs::Table& table, DevicesCommand& command);
void execute(const DevicesCommand& command, Context& context);

struct SelftestCommand {
  bool brief = false;
};
void declare(jobs::Table& table, SelftestCommand& command);
void execute(const SelftestCommand& command, Context& context);

struct BenchCommand {
  bool json = false;
  Strings jobs{};
  std::string mesh{};
  bool suite = false;
  bool brief = false;
  bool skip_reference = false;
  checks::BenchSettings settings{};
};
void declare(jobs::Table& table, BenchCommand& command);
void execute(const BenchCommand& command, Context& context);

struct StudioCommand {
  Strings files{};
  int port = 8417;
  bool no_browser = false;
};
void declare(jobs::Table& table, StudioCommand& command);
void execute(const StudioCommand& command, Context& context);

Json devices_json();
void mention_missing_backends(Context& context);

}  // namespace pliant::cli
