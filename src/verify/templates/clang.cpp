// The `main` that CMake would generate for Clang's driver.
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/LLVMDriver.h"
#if __has_include("llvm/Plugins/PassPlugin.h")
#include "llvm/Plugins/PassPlugin.h"
#else
#include "llvm/Passes/PassPlugin.h"
#endif

#include <cstring>
#include <vector>

// Clang's libraries call the plugins that were built with them, such as Polly.
#define HANDLE_EXTENSION(Name)                                                 \
  llvm::PassPluginLibraryInfo get##Name##PluginInfo() {                        \
    return {LLVM_PLUGIN_API_VERSION, #Name, "", [](llvm::PassBuilder &) {}};   \
  }
#include "llvm/Support/Extension.def"

int clang_main(int, char **, const llvm::ToolContext &);

int main(int Count, char **Arguments) {
  // From LLVM 18, this is left to `main`.
#if LLVM_VERSION_MAJOR >= 18
  llvm::InitLLVM Init(Count, Arguments);
#endif
  std::vector<char *> All(Arguments, Arguments + Count);
  // Clang would look for its own headers beside this program.
  static char Headers[] = "-resource-dir=" SEAL5_PATCH_RESOURCE_DIR;
  if (Count < 2 || std::strncmp(Arguments[1], "-cc1", 4) != 0)
    All.insert(All.begin() + 1, Headers);
  All.push_back(nullptr);
  return clang_main(All.size() - 1, All.data(), {Arguments[0], nullptr, false});
}
