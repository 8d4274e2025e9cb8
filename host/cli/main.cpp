#include "cli/cli.hpp"

int main(int argc, char** argv) { return pliant::cli::run_as_program({argv + 1, argv + argc}); }
