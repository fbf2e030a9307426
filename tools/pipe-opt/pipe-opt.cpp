// An mlir-opt with pipec's dialects and passes.

#include "pipec/Driver/Registration.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  pipec::registerDialects(registry);
  pipec::registerPasses();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "pipec's optimizer\n", registry));
}
