#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// An option is declared once, as a row that is bound to a member. The command's flags and help, Python's
// keywords, the manual's tables, the keys of plans and the lists of a job's files are all read off the rows.

namespace pliant::jobs {

using Strings = std::vector<std::string>;

struct Option {
  enum class Arity {
    kFlag,
    /// A flag that also has a form with "no-", and is left to the job if neither is given.
    kSwitch,
    kOne,
    /// One, which may be left out for `implied`.
    kOptional,
    kThree,
    /// Any number.
    kMany,
    /// Any number, with one each time it is named, so that a command's meshes may follow.
    kEach,
  };
  enum class Role { kValue, kInput, kOutput };

  /// As the flag has it, without the dashes.
  std::string name{};
  std::string help{};
  /// What help calls the value, such as "N" or "FILE".
  std::string type{};
  Strings choices{};
  std::string group = "Options";
  /// What help says of the default; by default, its value.
  std::optional<std::string> fallback{};
  std::string implied{};
  Arity arity = Arity::kOne;
  Role role = Role::kValue;
  bool is_positional = false;
  bool is_required = false;
  /// False for a member that only C++ can fill.
  bool is_listed = true;
  /// Whether jobs that differ in it need plans of their own. A row has to opt out, so that none is forgotten.
  bool shapes_plan = true;
  /// Whether a finished job has to run again when it changes. Here too a row has to opt out.
  bool shapes_result = true;
  Strings excluded{};
  Strings needed{};

  /// The member's value as words; none for one that is unset, empty or false. `set` takes the same, and
  /// throws `InputError` for what is no such value.
  std::function<Strings()> get{};
  std::function<void(const Strings&)> set{};
  /// Throws `InputError` for a value that was put straight into the member, and that `set` would refuse.
  std::function<void()> check{};
  /// For an option whose words may be other things than files.
  bool (*is_file)(const std::string& word) = nullptr;
  /// For an option in which one word may stand for several files.
  std::function<Strings()> expand{};

  Option& positional() { return change(is_positional, true); }
  Option& required() { return change(is_required, true); }
  Option& each() { return change(arity, Arity::kEach); }
  /// For an option that changes only the frames that go through a plan, or what is done with them.
  Option& after_plan() { return change(shapes_plan, false); }
  /// For an option that changes how long a job takes, and nothing that it writes.
  Option& only_speed() { return change(shapes_result, false); }
  Option& called(std::string value) { return change(type, std::move(value)); }
  Option& by_default(std::string text) { return change(fallback, std::move(text)); }
  Option& excludes(Strings names) { return change(excluded, std::move(names)); }
  Option& needs(Strings names) { return change(needed, std::move(names)); }
  Option& file_if(bool (*test)(const std::string&)) { return change(is_file, test); }
  Option& standing_for(std::function<Strings()> files) { return change(expand, std::move(files)); }
  Option& implying(std::string word) {
    return change(implied, std::move(word)).change(arity, Arity::kOptional);
  }

  /// For messages.
  [[nodiscard]] std::string flag() const { return is_positional ? name : "--" + name; }
  /// Python's name for it.
  [[nodiscard]] std::string keyword() const;
  /// The help with the default, which is taken to be what the member holds now.
  [[nodiscard]] std::string described() const;
  /// The files and patterns that it names.
  [[nodiscard]] Strings files() const;

 private:
  template <class Member, class Value>
  Option& change(Member& member, Value&& value) {
    member = std::forward<Value>(value);
    return *this;
  }
};

struct Range {
  double least = -1e300;
  double most = 1e300;
};

template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

/// `T`, or what it holds if it is an optional.
template <class T>
struct Unwrapped {
  using Type = T;
};
template <class T>
struct Unwrapped<std::optional<T>> {
  using Type = T;
};

/// Rows that are bound to the members of one object, which has to outlive them. Each method that adds a row
/// returns it, until the next is added.
class Table {
 public:
  [[nodiscard]] const std::vector<Option>& rows() const { return rows_; }
  /// Null if there is none. Takes a keyword too.
  [[nodiscard]] const Option* find(std::string_view name) const;

  /// The rows that follow are shown under this heading.
  void start_group(std::string name) { group_ = std::move(name); }

  Option& flag(std::string name, bool& member, std::string help);
  Option& flag(std::string name, std::optional<bool>& member, std::string help);
  Option& text(std::string name, std::string& member, std::string help);
  Option& text(std::string name, Strings& member, std::string help);
  template <class Text>
  Option& input(std::string name, Text& member, std::string help) {
    return as_file(text(std::move(name), member, std::move(help)), Option::Role::kInput);
  }
  template <class Text>
  Option& output(std::string name, Text& member, std::string help) {
    return as_file(text(std::move(name), member, std::move(help)), Option::Role::kOutput).after_plan();
  }
  /// Bytes, written as "512M", "1.5GiB" or "2 GB". Every unit is a power of 1024.
  Option& size(std::string name, std::size_t& member, std::string help);

  /// `member` is a number, or an optional one.
  template <class Member>
  Option& number(std::string name, Member& member, std::string help, Range range = {}) {
    using Number = typename Unwrapped<Member>::Type;
    return numbers(
        std::move(name), std::move(help), range, std::is_integral_v<Number>, 1,
        [&member] {
          const std::optional<Number> value = member;
          return value ? Numbers{static_cast<double>(*value)} : Numbers{};
        },
        [&member](const Numbers& values) { member = static_cast<Number>(values[0]); });
  }
  /// The option is not given while `member` is `unset`.
  Option& number_or(int unset, std::string name, int& member, std::string help, Range range) {
    return numbers(
        std::move(name), std::move(help), range, true, 1,
        [&member, unset] { return member == unset ? Numbers{} : Numbers{static_cast<double>(member)}; },
        [&member](const Numbers& values) { member = static_cast<int>(values[0]); });
  }
  /// `member` is an optional array of three numbers, or point.
  template <class Triple>
  Option& three(std::string name, std::optional<Triple>& member, std::string help, Range range = {}) {
    using Number = std::remove_reference_t<decltype((*member)[0])>;
    const auto get = [&member] {
      Numbers values;
      for (int i = 0; member && i < 3; ++i) values.push_back(static_cast<double>((*member)[i]));
      return values;
    };
    const auto set = [&member](const Numbers& values) {
      member = Triple{static_cast<Number>(values[0]), static_cast<Number>(values[1]),
                      static_cast<Number>(values[2])};
    };
    return numbers(std::move(name), std::move(help), range, std::is_integral_v<Number>, 3, get, set);
  }
  /// `member` is one of the choices' values, or an optional one.
  template <class Member>
  Option& choice(std::string name, Member& member, const Choices<typename Unwrapped<Member>::Type>& choices,
                 std::string help) {
    Strings names;
    for (const auto& entry : choices) names.push_back(entry.first);
    const auto get = [&member, choices]() -> Strings {
      for (const auto& [word, value] : choices) {
        if (member == value) return {word};
      }
      return {};
    };
    return one_of(std::move(name), std::move(help), std::move(names), get,
                  [&member, choices](std::size_t index) { member = choices[index].second; });
  }
  /// A value with a form of its own, which `write` gives, or nothing if it is unset, and `read` takes.
  Option& special(std::string name, std::string type, std::string help,
                  const std::function<std::string()>& write,
                  const std::function<void(const std::string&)>& read);
  /// A member that no front fills, but that keys have to hold. `bytes` gives its value.
  Option& unlisted(std::string name, std::function<std::string()> bytes);

 private:
  using Numbers = std::vector<double>;

  static Option& as_file(Option& option, Option::Role role);
  Option& add(std::string name, std::string help, std::string type, Option::Arity arity);
  Option& numbers(std::string name, std::string help, Range range, bool whole, std::size_t count,
                  const std::function<Numbers()>& get, const std::function<void(const Numbers&)>& set);
  Option& one_of(std::string name, std::string help, Strings names, std::function<Strings()> get,
                 const std::function<void(std::size_t)>& set);

  std::vector<Option> rows_;
  std::string group_ = "Options";
};

/// Throws `InputError` for a value out of range, a required option that is missing, or options that do not go
/// together. `defaults` is the same table on an object that nobody has changed.
void validate(const Table& table, const Table& defaults);

/// The files and patterns that the rows with this role name.
Strings files_of(const Table& table, Option::Role role);
/// Starts each relative path at `folder`.
void root_paths(const Table& table, const std::filesystem::path& folder);

/// Equal only where the options that shape a plan are equal, and the files that they name have not changed.
std::string plan_key(const Table& table);
/// Equal where the files that every plan of the job needs have the same names. Such jobs are likely to share
/// one.
std::string likeness(const Table& table);
/// Equal only where all the options that shape a result are.
std::string signature(const Table& table);

}  // namespace pliant::jobs
