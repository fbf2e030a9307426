add_subdirectory(Dialect/Pipe/IR)
