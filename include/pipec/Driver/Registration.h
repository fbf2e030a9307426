// Tells MLIR about all that the compiler uses.

#ifndef PIPEC_DRIVER_REGISTRATION_H
#define PIPEC_DRIVER_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace pipec {

void registerDialects(mlir::DialectRegistry &registry);

/// Makes each pass, and each pipeline of passes, available by name on the command line.
void registerPasses();

} // namespace pipec

#endif // PIPEC_DRIVER_REGISTRATION_H
