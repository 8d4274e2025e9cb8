// The requests that open and save projects. None waits for a job.

#include "files/output_file.hpp"
#include "studio/answer.hpp"
#include "studio/project.hpp"
#include "studio/studio.hpp"

namespace pliant::studio {
namespace {

std::vector<std::string> texts_of(const io::JsonView& request, const char* key) {
  std::vector<std::string> texts;
  for (const io::JsonView& item : request.list(key)) texts.push_back(item.text());
  return texts;
}

void add_hand_edits(Project& project, const io::JsonView& request, Answer& answer) {
  Project::ByName<std::string> accepted;
  for (const io::JsonView& edit : request.list("accepted")) accepted[edit["name"].text()] = edit["id"].text();
  for (const auto& [name, edit] : project.hand_edits(texts_of(request, "watched"), accepted)) {
    answer.json["changed"].push_back({{"name", name},
                                      {"id", edit.id},
                                      {"was", jobs::Json(edit.was)},
                                      {"now", jobs::Json(edit.now)},
                                      {"doubtful", edit.doubtful_text}});
  }
}

}  // namespace

void Studio::open(const io::JsonView& request, Answer& answer) {
  Subject subject{request["title"].text(), request["former"].text(), {}};
  for (const io::JsonView& mesh : request.list("meshes")) {
    subject.meshes.push_back({input_of(mesh["name"].text()), mesh["digest"].text()});
  }
  const Path folder = open_folder(subject, answer.alerts);
  make_folder(folder, answer.alerts);
  // Nothing that leads elsewhere is left in the place of a job's output.
  for (const auto& entry : std::vector(std::filesystem::directory_iterator(folder), {})) {
    if (entry.is_symlink() && !is_set_aside(entry)) clear_place(entry, answer.alerts);
  }
  answer.json.update({{"folder", folder.string()}, {"place", std::filesystem::absolute(folder).string()}});
  const std::scoped_lock lock(projects_mutex_);
  std::unique_ptr<Project>& project = projects_[folder.string()];
  if (!project) project = std::make_unique<Project>(folder, std::move(subject), meshes_);
}

Project& Studio::project_of(const io::JsonView& request) {
  const std::scoped_lock lock(projects_mutex_);
  const auto found = projects_.find(request["project"].text());
  if (found == projects_.end()) request["project"].error("it is not open");
  return *found->second;
}

void Studio::sync(const io::JsonView& request, Answer& answer) {
  Project& project = project_of(request);
  const Project::News news = project.exchange(request["cursor"].text(), texts_of(request, "records"));
  answer.add<char>("records", "Uint8Array", news.stretch.records);
  answer.json.update({{"cursor", news.stretch.end},
                      {"afresh", news.is_afresh},
                      {"more", news.has_more},
                      {"failure", news.failure},
                      {"changed", jobs::Json::array()}});
  try {
    answer.json["outdated"] = project.is_outdated();
    if (answer.json["outdated"] == false && news.failure.empty() && !news.has_more && !news.is_afresh) {
      add_hand_edits(project, request, answer);
    }
  } catch (const OutputError& error) {
    answer.json["failure"] = error.what();
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
    // A mesh is missing or half written. The records are safe, and the next job says what is wrong.
  }
  answer.alerts = project.take_warnings();
}

bool Studio::write_files(const io::JsonView& request, Answer& answer) {
  if (request.has("project")) {
    Project::ByName<std::optional<std::string>> files;
    for (const io::JsonView& file : request.list("files")) {
      files[file["name"].text()] = file.has("text") ? std::optional(file["text"].text()) : std::nullopt;
    }
    const bool is_written = project_of(request).write(request["cursor"].text(), files);
    answer.json["stale"] = !is_written;
    return is_written;
  }
  for (const io::JsonView& file : request.list("files")) {
    const Path path = output_of(file["name"].text(), answer.alerts);
    const std::string& text = file["text"].text();
    // One that is left alone keeps the plans that were made from it.
    if (read_own(path, answer.alerts) != text) io::write_file(path, text);
  }
  return true;
}

}  // namespace pliant::studio
