// As much of clang-tblgen as the list of builtins needs. Not every prebuilt
// Clang comes with that program.
#include "clang/utils/TableGen/ClangBuiltinsEmitter.cpp"
#include "llvm/Support/CommandLine.h"
#include "llvm/TableGen/Main.h"

int main(int Count, char **Arguments) {
  llvm::cl::ParseCommandLineOptions(Count, Arguments);
  return llvm::TableGenMain(Arguments[0],
                            [](llvm::raw_ostream &Out, auto &Records) -> bool {
                              clang::EmitClangBuiltins(Records, Out);
                              return false;
                            });
}
