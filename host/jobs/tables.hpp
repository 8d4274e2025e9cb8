#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jobs/options.hpp"
#include "pliant/batch.hpp"
#include "pliant/jobs.hpp"

// Every job's table of options.

namespace pliant::jobs {

/// A job of each kind, as nobody has changed it.
const std::vector<Job>& blank_jobs();

std::string_view command_of(const Job& job);
/// One line, for help.
std::string_view purpose_of(const Job& job);
JobOptions& common_of(Job& job);
const JobOptions& common_of(const Job& job);

// Each adds the rows of an object. A job's own do not include those of its `JobOptions`.
void declare(Table& table, Job& job);
void declare(Table& table, CompactOptions& options);
void declare(Table& table, JobOptions& options);
void declare(Table& table, RigidityOptions& options);
void declare(Table& table, BatchOptions& options);
/// Those that mean something where no source drives the mesh.
void declare_sourceless(Table& table, RigidityOptions& options);

/// A copy of a job, and all its rows.
struct JobTable {
  explicit JobTable(Job its_job);
  JobTable(const JobTable&) = delete;
  JobTable& operator=(const JobTable&) = delete;

  Job job;
  Table table;
};

/// `plan_key` of the job's rows, with its command.
std::string plan_key(const Job& job);

/// A message or a note, with each flag in it spelled as Python's keyword.
std::string with_keywords(std::string_view text);

}  // namespace pliant::jobs
