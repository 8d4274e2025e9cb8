#include "bindings.hpp"

NB_MODULE(_core, module) { pliant::python::bind_all(module); }  // NOLINT
