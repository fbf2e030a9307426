add_subdirectory(Dialect/Pipe/IR)
add_subdirectory(Frontend)
