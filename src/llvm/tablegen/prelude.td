// What the reader needs to know of the classes in llvm/Target/Target.td, which it does not open:
// that file brings in every target's intrinsics.

class AsmOperandClass {
  string Name = ?;
  string PredicateMethod = ?;
  string RenderMethod = ?;
  string ParserMethod = ?;
  string DiagnosticType = "";
  string DiagnosticString = "";
}

def ImmAsmOperand : AsmOperandClass { let Name = "Imm"; }

class Operand<ValueType type> {
  string OperandNamespace = "MCOI";
  string OperandType = "OPERAND_UNKNOWN";
  string EncoderMethod = "";
  string DecoderMethod = "";
  string PrintMethod = "printOperand";
  code MCOperandPredicate = ?;
  AsmOperandClass ParserMatchClass = ImmAsmOperand;
}

class TypedOperand<string type> : Operand<?> { let OperandType = type; }
class PredicateOperand<ValueType type> : Operand<type>;
class OperandWithDefaultOps<ValueType type> : Operand<type>;
class OptionalDefOperand<ValueType type> : Operand<type>;

class ImmLeaf<ValueType type, code check, SDNodeXForm transform = ?> {
  code ImmediateCode = check;
  SDNodeXForm OperandTransform = transform;
}
class TImmLeaf<ValueType type, code check, SDNodeXForm transform = ?>
    : ImmLeaf<type, check, transform>;
// These two check an APInt and an APFloat, which the reader cannot follow.
class IntImmLeaf<ValueType type> : ImmLeaf<type, ?>;
class FPImmLeaf<ValueType type> : ImmLeaf<type, ?>;

class Pattern<dag source, list<dag> results> {
  dag PatternToMatch = source;
  list<dag> ResultInstrs = results;
}
class Pat<dag source, dag result> : Pattern<source, [result]>;
class CompressPat<dag input, dag output> { dag Input = input; dag Output = output; }
class PatFrags<dag operands, list<dag> sources> { list<dag> Fragments = sources; }
class PatFrag<dag operands, dag source> : PatFrags<operands, [source]>;

class InstAlias<string text, dag result> { string AsmString = text; dag ResultInst = result; }
class MnemonicAlias<string from, string to> { string FromMnemonic = from; string ToMnemonic = to; }
class SubtargetFeature<string name> { string Name = name; }
class AssemblerPredicate<dag condition> { dag AssemblerCondDag = condition; }
class Requires<list<Predicate> all> { list<Predicate> Predicates = all; }

class RegisterClass<string space, list<ValueType> types, int alignment, dag members> {
  dag MemberList = members;
}
class RegisterOperand<RegisterClass registers> { RegisterClass RegClass = registers; }
