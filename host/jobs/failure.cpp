#include "jobs/failure.hpp"

#include <new>

#include "files/text.hpp"
#include "interrupt.hpp"

namespace pliant::jobs {

Failure current_failure(std::string_view command) {
  try {
    throw;
  } catch (const Interrupted&) {
    throw;
  } catch (const InputError& error) {
    return {io::one_line(error.what()), kBadInput};
  } catch (const BackendUnavailable& error) {
    return {io::one_line(error.what()), kUnavailable};
  } catch (const std::bad_alloc&) {
    const bool solves = command == "transfer" || command == "arap";
    return {solves ? "out of memory; try a lower --memory, or --solver cg"
                   : "out of memory; try a lower --memory, or a smaller input",
            kFailed};
  } catch (const std::exception& error) {
    return {io::one_line(error.what()), kFailed};
  }
}

}  // namespace pliant::jobs
