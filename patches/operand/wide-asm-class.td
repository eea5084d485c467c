
class ${WideAsmClass}<string name> : ${AsmClass}<name> {
  let RenderMethod = "${renderer}";
}
