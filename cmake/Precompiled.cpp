// The source from which CMake builds the precompiled header.
