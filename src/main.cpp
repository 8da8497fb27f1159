#include "cli/program.h"

int main(int argc, char** argv) { return foveal::run_program(argc, argv); }
