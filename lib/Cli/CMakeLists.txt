# All of the command line that needs no compiler.
add_library(pipec_cli STATIC
  CacheCommand.cpp
  CompileCache.cpp
  Console.cpp
  Depfile.cpp
  Digest.cpp
  InspectCommand.cpp
  Interrupt.cpp
  Json.cpp
  Progress.cpp
  Report.cpp
  Run.cpp
  SkipList.cpp
  StateFile.cpp
  Units.cpp)
target_link_libraries(pipec_cli
  PUBLIC pipec_rt
  PRIVATE fmt::fmt Threads::Threads ${PIPEC_XXHASH_LIBRARY})

if(PIPEC_BUILD_COMPILER)
  add_library(pipec_commands STATIC
    Commands/Build.cpp
    Commands/Check.cpp
    Commands/Format.cpp
    Commands/Main.cpp
    Commands/OutputFile.cpp
    Commands/Profile.cpp
    Commands/Program.cpp
    Commands/Run.cpp)
  target_include_directories(pipec_commands PRIVATE .)
  target_link_libraries(pipec_commands PUBLIC pipec_cli PRIVATE pipec_driver fmt::fmt)
  add_subdirectory(Views)
endif()
