
// Other releases of LLVM have this name for it.
defvar ${name} = ${target};
