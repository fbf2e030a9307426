pipec_add_compiler_library(pipec_frontend
  Builtins/Builtin.cpp
  Builtins/Datasets.cpp
  Builtins/Images.cpp
  Builtins/Math.cpp
  Builtins/Random.cpp
  Builtins/Shapes.cpp
  Builtins/Text.cpp
  Fault.cpp
  Frontend.cpp
  Semantics/Access.cpp
  Semantics/Arithmetic.cpp
  Semantics/Calls.cpp
  Semantics/ControlFlow.cpp
  Semantics/Conversions.cpp
  Semantics/Emitter.cpp
  Semantics/Evaluator.cpp
  Semantics/Items.cpp
  Semantics/Literals.cpp
  Semantics/Object.cpp
  Semantics/Tensors.cpp
  Syntax/Lexer.cpp
  Syntax/ParseExpressions.cpp
  Syntax/Parser.cpp
  Syntax/Program.cpp
  LINK pipec_pipe_dialect)
target_include_directories(pipec_frontend PRIVATE .)
