// The constants of the builtins of ${Name}.
{
  auto IsWrong = [&](unsigned Index, int64_t Min, int64_t Max, int64_t Step,
                     bool IsNonZero, StringRef Values) {
    const Expr *Arg = TheCall->getArg(Index);
    if (Arg->isValueDependent())
      return false;
    // The conversion to the parameter's type could make it valid.
    const Expr *Written = Arg->IgnoreParenImpCasts();
    if (!Written->getType()->isIntegralOrEnumerationType())
      Written = Arg;
    auto Value = Written->getIntegerConstantExpr(getASTContext());
    if (Value && *Value >= Min && *Value <= Max) {
      int64_t Number = Value->getExtValue();
      if (Number % Step == 0 && (Number != 0 || !IsNonZero))
        return false;
    }
    DiagnosticsEngine &Diags = getASTContext().getDiagnostics();
    unsigned ID = Diags.getCustomDiagID(DiagnosticsEngine::Error, "argument must be a constant in %0");
    Diags.Report(Arg->getBeginLoc(), ID) << Values << Arg->getSourceRange();
    return true;
  };
  switch (BuiltinID) {
  ${checks}
  }
}

