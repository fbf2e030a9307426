# Finds MLIR, and defines how the compiler's libraries and TableGen files are built.

find_package(MLIR REQUIRED CONFIG)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "pipec needs MLIR 22, but found ${LLVM_PACKAGE_VERSION}. Set MLIR_DIR.")
endif()

add_custom_target(pipec_generated)

# pipec_tablegen(<input.td> <output> <flag>...)
function(pipec_tablegen input output)
  set(path ${CMAKE_CURRENT_BINARY_DIR}/${output})
  cmake_path(GET path PARENT_PATH directory)
  file(MAKE_DIRECTORY ${directory})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(
    OUTPUT ${path}
    COMMAND ${PIPEC_MLIR_TBLGEN} ${ARGN} -I${PROJECT_SOURCE_DIR}/include ${includes}
            ${CMAKE_CURRENT_SOURCE_DIR}/${input}
            --write-if-changed -o ${path} -d ${path}.d
    DEPENDS ${input}
    DEPFILE ${path}.d
    COMMENT "Generating ${output}")
  file(RELATIVE_PATH name ${PROJECT_BINARY_DIR} ${path})
  string(MAKE_C_IDENTIFIER generate_${name} target)
  add_custom_target(${target} DEPENDS ${path})
  add_dependencies(pipec_generated ${target})
endfunction()

add_library(pipec_mlir INTERFACE)
target_include_directories(pipec_mlir SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR}/include)
target_link_libraries(pipec_mlir INTERFACE MLIR LLVM)
# The compiler spends its time inside MLIR and LLVM, so more than -O1 only slows the build.
target_compile_options(pipec_mlir INTERFACE $<$<CONFIG:Release>:-O1>)

# Parsing MLIR's headers is most of the cost of each file, so the common ones are precompiled.
add_library(pipec_precompiled OBJECT ${CMAKE_CURRENT_LIST_DIR}/Precompiled.cpp)
target_link_libraries(pipec_precompiled PRIVATE pipec_mlir)
target_precompile_headers(pipec_precompiled PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/Linalg/IR/Linalg.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Tensor/IR/Tensor.h>
  <mlir/Pass/Pass.h>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # Lets ccache keep the precompiled header across checkouts.
  target_compile_options(pipec_mlir INTERFACE "SHELL:-Xclang -fno-pch-timestamp")
endif()

# pipec_add_compiler_library(<name> <source>... [LINK <library>...])
function(pipec_add_compiler_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  add_library(${name} STATIC ${arg_UNPARSED_ARGUMENTS})
  add_dependencies(${name} pipec_generated)
  target_link_libraries(${name} PUBLIC ${arg_LINK} pipec_mlir)
  target_precompile_headers(${name} REUSE_FROM pipec_precompiled)
endfunction()
