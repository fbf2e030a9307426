"""Configures lit. CMake writes the paths to lit.site.cfg.py in the build folder."""

import os

import lit.formats

config.name = "pipec"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".pipe"]
config.excludes = ["C", "Fuzz", "Inputs", "Integration", "Unit"]
config.test_source_root = os.path.dirname(__file__)
config.environment["PATH"] = os.pathsep.join([*config.tool_folders, config.environment["PATH"]])
config.environment["PIPEC_CACHE_DIR"] = os.path.join(config.test_exec_root, "compile-cache")

# `%passes --PASS... 2> REMARKS` runs just those passes on the test's own program.
config.substitutions.append(("%passes", "pipec build %s --emit=pipe | %opt"))
config.substitutions.append(("%opt", "pipe-opt '--remarks-filter=.*' --mlir-disable-threading"))
config.recursiveExpansionLimit = 3
