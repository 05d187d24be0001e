// The program needs one library and nothing else, so that a wheel can put it in bin/ and keep the rest in the package.

#include "cli/run.h"

int main(int argc, char** argv) { return robospool::cli::run_command(argc, argv); }
