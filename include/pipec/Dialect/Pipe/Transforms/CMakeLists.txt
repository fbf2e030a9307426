pipec_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name PipeTransforms)
pipec_tablegen(ImagePasses.td ImagePasses.h.inc -gen-pass-decls -name PipeImage)
