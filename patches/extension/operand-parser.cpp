// Reads operands among which stand marks, such as the ! in 4(a0!), or Words.
bool RISCVAsmParser::parseSeal5Operands(OperandVector &Operands,
                                        ArrayRef<StringRef> Words) {
  auto IsMadeOf = [](const AsmToken &Tok, StringRef Marks) {
    return !Tok.getString().empty() &&
           Tok.getString().find_first_not_of(Marks) == StringRef::npos;
  };
  // Whether the mark at hand begins an expression, as in -4 or (1 << 2).
  auto BeginsExpression = [&] {
    AsmToken Ahead[16];
    size_t Count = getLexer().peekTokens(Ahead);
    for (const AsmToken &Tok : ArrayRef<AsmToken>(Ahead, Count)) {
      StringRef Text = Tok.getString();
      if (Tok.is(AsmToken::Identifier))
        return !MatchRegisterName(Text) && !MatchRegisterAltName(Text) &&
               !is_contained(Words, Text);
      if (!IsMadeOf(Tok, "(+-!"))
        return !IsMadeOf(Tok, ",)[]*=:") && Tok.isNot(AsmToken::EndOfStatement);
    }
    return true;
  };

  bool AfterValue = false, AfterBracket = false;
  while (!parseOptionalToken(AsmToken::EndOfStatement)) {
    AsmToken Tok = getTok();
    StringRef Text = Tok.getString();
    bool IsMark = IsMadeOf(Tok, "(+-!")
                      ? AfterValue || AfterBracket || !BeginsExpression()
                      : IsMadeOf(Tok, ")[]*=:");
    bool IsWord = is_contained(Words, Text);
    bool IsValue = !IsMark && !IsWord && Tok.isNot(AsmToken::Comma);
    if (IsWord)
      Operands.push_back(RISCVOperand::createToken(Text, getLoc()));
    for (size_t I = 0; IsMark && I < Text.size(); ++I)
      Operands.push_back(RISCVOperand::createToken(Text.substr(I, 1), getLoc()));
    if (!IsValue)
      Lex();
    else if (AfterValue)
      return Error(getLoc(), "expected ','");
    else if (!parseRegister(Operands).isSuccess() &&
             !${parseExpression}(Operands).isSuccess())
      return Error(getLoc(), "unknown operand");
    AfterValue = IsValue;
    AfterBracket = Tok.is(AsmToken::RParen);
  }
  return false;
}

