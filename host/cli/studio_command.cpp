// pliant studio.

#include <cstdlib>
#include <sstream>
#include <thread>

#include "cli/commands.hpp"
#include "cli/grammar.hpp"
#include "core/child.hpp"
#include "core/fail.hpp"
#include "files/confinement.hpp"
#include "files/input_file.hpp"
#include "files/sequence.hpp"
#include "studio/studio.hpp"

namespace pliant::cli {

void declare(jobs::Table& table, StudioCommand& command) {
  table
      .text("files", command.files,
            "A mesh; a motion and a character; or a source, a target, and the source's poses")
      .positional()
      .called("FILE");
  table.number("port", command.port, "On the loopback address; 0 takes a free one", {0, 65535});
  table.flag("no-browser", command.no_browser, "Only print the address");
}

void execute(const StudioCommand& command, Context& context) {
  if (command.files.size() > 3) {
    fail("got {} files; give a sequence of poses as one name, such as 'pose-*.obj'", command.files.size());
  }
  io::confine_to(".");
  Strings opened;
  for (const std::string& name : command.files) {
    Notes ignored;
    std::ignore = io::InputFile(io::expand_sequences({studio::input_of(name)}, ignored).front());
    opened.push_back(std::filesystem::proximate(name).string());
  }
  const JobOptions& common = context.options();
  Parser parser({.backend = common.backend,
                 .threads = common.threads,
                 .memory = common.memory,
                 .device = common.device});
  const auto parse = [&](Strings words) {
    std::ostringstream unread;
    std::optional<Invocation> invocation = parser.parse(std::move(words), {unread, unread, false});
    if (!invocation || !invocation->job) fail("the studio runs only jobs");
    return *invocation->job;
  };
  studio::Studio studio(parse, std::move(opened));
  studio::Server server(command.port);
  context.print(server.address() + '\n');
  context.say(fmt::format("the studio saves into {}/; Ctrl-C ends it", studio::kWorkFolder));
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment.
  const auto is_set = [](const char* name) { return std::getenv(name) != nullptr; };
  if (!command.no_browser && (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY"))) {
    std::thread([address = server.address()] { Child({"xdg-open", address}).finish(); }).detach();
  }
  server.serve([&](const studio::Request& request) { return studio.answer(request); });
}

}  // namespace pliant::cli
