pipec_tablegen(CalculusOps.td CalculusDialect.h.inc -gen-dialect-decls -dialect=calculus)
pipec_tablegen(CalculusOps.td CalculusDialect.cpp.inc -gen-dialect-defs -dialect=calculus)
pipec_tablegen(CalculusOps.td CalculusOps.h.inc -gen-op-decls)
pipec_tablegen(CalculusOps.td CalculusOps.cpp.inc -gen-op-defs)
