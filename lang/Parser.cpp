#include "lang/Parser.h"

#include "lang/Flow.h"
#include "lang/Limits.h"
#include "lang/Resume.h"
#include "lang/SyntaxError.h"

#include <charconv>
#include <map>

// Last, because ANTLR undefines EOF.
#include "lang/LoopLexer.h"
#include "lang/LoopParser.h"

namespace loop::lang {
namespace {

using Rule = antlr4::ParserRuleContext;
using P = LoopParser;

Span spanOf(const Source &source, const antlr4::Token *token) {
  if (token->getType() == antlr4::Token::EOF)
    return {&source, source.text.size(), source.text.size()};
  return {&source, token->getStartIndex(), token->getStopIndex() + 1};
}

Error tooDeep(Span span) {
  return Error(span, "this is nested more than {} levels deep", limits::syntaxDepth)
      .help("name some of its parts with 'let'");
}

/// The generated parser, made to throw at the first mistake and before it runs out of stack.
class StrictParser : public LoopParser, antlr4::BaseErrorListener {
public:
  StrictParser(const Source &source, antlr4::TokenStream &tokens)
      : LoopParser(&tokens), source(source) {
    removeErrorListeners();
    addErrorListener(this);
    getInterpreter<antlr4::atn::ParserATNSimulator>()->setPredictionMode(
        antlr4::atn::PredictionMode::SLL);
  }

  antlr4::Token *consume() override {
    Span token = spanOf(source, getCurrentToken());
    if (std::ssize(token.text()) > limits::tokenBytes)
      throw Error(token, "this is longer than {} bytes", limits::tokenBytes);
    if (getContext()->depth() > limits::syntaxDepth)
      throw tooDeep(token);
    return LoopParser::consume();
  }

  /// What had been read of the statement that holds a syntax error.
  std::optional<Span> faulty;

private:
  /// Between statements, the one before is at fault if it ends on this line.
  Span statementAt(antlr4::Token *next) {
    antlr4::Token *previous = getTokenStream()->LT(-1);
    Rule *rule = _ctx;
    while (rule->parent && rule->getRuleIndex() != RuleBlock &&
           rule->getRuleIndex() != RuleStatement && rule->getRuleIndex() != RuleDeclaration)
      rule = static_cast<Rule *>(rule->parent);
    if (!rule->parent || rule->getRuleIndex() == RuleBlock) {
      bool follows = !rule->children.empty() && previous->getLine() == next->getLine();
      rule = follows ? dynamic_cast<Rule *>(rule->children.back()) : nullptr;
    }
    if (!rule || rule->getStart() == next)
      return spanOf(source, next);
    return {&source, rule->getStart()->getStartIndex(), previous->getStopIndex() + 1};
  }

  void syntaxError(antlr4::Recognizer *, antlr4::Token *found, size_t, size_t, const std::string &,
                   std::exception_ptr) override {
    if (found->getType() != antlr4::Token::EOF)
      faulty = statementAt(getCurrentToken());
    std::vector<Span> tokens;
    for (size_t i = 0; i <= found->getTokenIndex(); ++i)
      tokens.push_back(spanOf(source, getTokenStream()->get(i)));
    Names expected;
    for (auto type : getExpectedTokens().toList())
      expected.push_back(getVocabulary().getDisplayName(type));
    throw explainSyntaxError(tokens, expected,
                             found != getCurrentToken() && dynamic_cast<P::ActionContext *>(_ctx));
  }

  const Source &source;
};

/// With each byte outside ASCII masked, ANTLR's offsets are byte offsets and any encoding lexes.
std::string maskedText(const Source &source) {
  if (std::ssize(source.text) > limits::fileBytes)
    throw Error({}, "'{}' is longer than {} bytes", source.name, limits::fileBytes);
  std::string masked = source.text;
  for (char &byte : masked)
    if (byte & 0x80)
      byte = '?';
  return masked;
}

const std::map<std::string_view, StmtKind> kindByKeyword = {
    {"let", StmtKind::Let},           {"param", StmtKind::Parameter},
    {"unit", StmtKind::Parameter},    {"buffer", StmtKind::Parameter},
    {"readout", StmtKind::Readout},   {"metric", StmtKind::Metric},
    {"inject", StmtKind::Step},       {"block", StmtKind::Step},
    {"damp", StmtKind::Step},         {"return", StmtKind::Return},
    {"loss", StmtKind::Loss},         {"batch", StmtKind::Setting},
    {"steps", StmtKind::Setting},     {"ema", StmtKind::Setting},
    {"schedule", StmtKind::Setting},  {"segments", StmtKind::Setting},
    {"state", StmtKind::State},       {"input", StmtKind::Input},
    {"target", StmtKind::Input},      {"require", StmtKind::Require},
    {"geometry", StmtKind::Geometry}, {"halt", StmtKind::Halt},
    {"iterate", StmtKind::Iterate},   {"train", StmtKind::Train},
    {"repeat", StmtKind::Repeat},     {"clip", StmtKind::Setting},
};

/// Runs the parser and copies its tree. A null rule gives an empty result.
class TreeBuilder {
public:
  TreeBuilder(const Source &source, const std::string &masked)
      : source(source), characters(masked), lexer(&characters), tokens(&lexer),
        parser(source, tokens) {}

  std::vector<Stmt> file() {
    std::vector<Stmt> declarations;
    for (auto *rule : parser.file()->declaration())
      declaration(rule, declarations);
    return declarations;
  }

  std::optional<Span> faultyStatement() const { return parser.faulty; }

  ExprPtr loneExpression() { return expression(parser.loneExpression()->expression()); }

private:
  Span span(Rule *rule) const {
    return {&source, rule->getStart()->getStartIndex(), rule->getStop()->getStopIndex() + 1};
  }

  Identifier word(antlr4::Token *token) const { return {token->getText(), spanOf(source, token)}; }

  Identifier identifier(Rule *rule) const {
    return rule ? Identifier{rule->getText(), span(rule)} : Identifier{};
  }

  Stmt begin(StmtKind kind, Rule *rule, Rule *name = nullptr,
             P::ExpressionContext *value = nullptr) {
    Stmt stmt;
    stmt.kind = kind;
    stmt.keyword = word(rule->getStart());
    stmt.name = identifier(name);
    stmt.value = expression(value);
    return stmt;
  }

  void declaration(P::DeclarationContext *rule, std::vector<Stmt> &out) {
    if (auto *import = dynamic_cast<P::ImportContext *>(rule)) {
      for (auto *path : import->importPath())
        out.push_back(begin(StmtKind::Import, rule, path));
    } else if (auto *module = dynamic_cast<P::ModuleContext *>(rule)) {
      Stmt &stmt = out.emplace_back(begin(StmtKind::Module, rule, module->name()));
      stmt.formals = formals(module->formals());
      stmt.body = block(module->block());
    } else if (auto *solver = dynamic_cast<P::SolverContext *>(rule)) {
      Stmt &stmt = out.emplace_back(begin(StmtKind::Solver, rule, solver->own));
      stmt.formals = formals(solver->formals());
      stmt.annotation = identifier(solver->base);
      stmt.arguments = arguments(solver->arguments());
      stmt.body = block(solver->block());
    } else if (auto *constant = dynamic_cast<P::ConstantContext *>(rule)) {
      out.push_back(begin(StmtKind::Let, rule, constant->name(), constant->expression()));
    } else {
      out.push_back(function(dynamic_cast<P::GlobalFunctionContext &>(*rule).function()));
    }
  }

  Stmt function(P::FunctionContext *rule) {
    Stmt stmt = begin(StmtKind::Function, rule, rule->own);
    stmt.formals = formals(rule->formals());
    stmt.annotation = identifier(rule->result);
    if (rule->block())
      stmt.body = block(rule->block());
    else
      stmt.body.push_back(begin(StmtKind::Return, rule, nullptr, rule->expression()));
    return stmt;
  }

  std::vector<Formal> formals(P::FormalsContext *rule) {
    std::vector<Formal> result;
    if (rule)
      for (auto *formal : rule->formal())
        result.push_back({identifier(formal->own), identifier(formal->annotation),
                          expression(formal->expression())});
    return result;
  }

  std::vector<Argument> arguments(P::ArgumentsContext *rule) {
    std::vector<Argument> result;
    if (rule)
      for (auto *argument : rule->argument())
        result.push_back(
            {argument->name() ? identifier(argument->name()) : Identifier{"", span(argument)},
             expression(argument->expression())});
    return result;
  }

  std::vector<Stmt> block(P::BlockContext *rule) {
    std::vector<Stmt> body;
    for (auto *statement : rule->statement()) {
      size_t first = body.size();
      if (auto *options = dynamic_cast<P::OptionsContext *>(statement->action())) {
        auto names = options->name();
        auto values = options->expression();
        for (size_t i = 0; i < names.size(); ++i)
          body.push_back(begin(StmtKind::Option, options, names[i], values[i]));
      } else {
        body.push_back(action(statement->action()));
      }
      ExprPtr condition = expression(statement->expression());
      for (size_t i = first; i < body.size(); ++i)
        body[i].condition = condition;
    }
    return body;
  }

  /// Most statements are a first word, then a name, a value, arguments and a block, or some of
  /// these.
  Stmt action(P::ActionContext *rule) {
    if (auto *local = dynamic_cast<P::LocalFunctionContext *>(rule))
      return function(local->function());
    if (auto *truncation = dynamic_cast<P::LoopTruncationContext *>(rule))
      return begin(StmtKind::Truncation, rule, nullptr, truncation->truncation()->expression());
    if (auto *restarts = dynamic_cast<P::RestartsContext *>(rule))
      return restartsOf(restarts);
    if (auto *flow = dynamic_cast<P::FlowContext *>(rule))
      return flowOf(flow);
    Stmt stmt = begin(kindOf(rule), rule, rule->getRuleContext<P::NameContext>(0));
    stmt.annotation = identifier(rule->getRuleContext<P::NameContext>(1));
    stmt.arguments = arguments(rule->getRuleContext<P::ArgumentsContext>(0));
    stmt.extras =
        expressions(stmt.kind == StmtKind::Input ? rule->getRuleContext<P::ExpressionsContext>(0)
                                                 : static_cast<Rule *>(rule));
    if (stmt.kind != StmtKind::Input && stmt.kind != StmtKind::Optimizer && !stmt.extras.empty()) {
      stmt.value = stmt.extras.front();
      stmt.extras.erase(stmt.extras.begin());
    }
    if (auto *body = rule->getRuleContext<P::BlockContext>(0))
      stmt.body = block(body);
    if (auto *truncation = rule->getRuleContext<P::TruncationContext>(0))
      stmt.extras.push_back(expression(truncation->expression()));
    return stmt;
  }

  Stmt restartsOf(P::RestartsContext *rule) {
    Stmt stmt = begin(StmtKind::Restarts, rule, nullptr, rule->expression(0));
    stmt.annotation = rule->vote ? word(rule->vote) : identifier(rule->name());
    stmt.extras = {expression(rule->expression(1))};
    if (!rule->vote && stmt.annotation.text != "max" && stmt.annotation.text != "min")
      throw Error(stmt.annotation.span, "expected 'max' or 'min' after 'select'");
    return stmt;
  }

  Stmt flowOf(P::FlowContext *rule) {
    Stmt stmt = begin(StmtKind::Iterate, rule);
    stmt.body = block(rule->block());
    expandFlow(stmt, identifier(rule->time), identifier(rule->interval), identifier(rule->grid));
    return stmt;
  }

  static StmtKind kindOf(P::ActionContext *rule) {
    if (dynamic_cast<P::AssignmentContext *>(rule))
      return StmtKind::Assign;
    if (dynamic_cast<P::OptimizerContext *>(rule))
      return StmtKind::Optimizer;
    return kindByKeyword.at(rule->getStart()->getText());
  }

  /// The expressions directly within a rule.
  std::vector<ExprPtr> expressions(Rule *rule) {
    std::vector<ExprPtr> result;
    if (rule)
      for (auto *child : rule->getRuleContexts<P::ExpressionContext>())
        result.push_back(expression(child));
    return result;
  }

  ExprPtr expression(P::ExpressionContext *rule) {
    if (!rule)
      return nullptr;
    // A long chain of operators parses without recursion, but its tree is as deep as it is long.
    if (rule->depth() > limits::syntaxDepth)
      throw tooDeep(span(rule));
    auto expr = std::make_shared<Expr>();
    expr->span = span(rule);
    expr->name = identifier(rule->getRuleContext<P::NameContext>(0));
    expr->operands = expressions(rule);
    if (dynamic_cast<P::GroupContext *>(rule))
      return expr->operands.front();
    complete(rule, *expr);
    return expr;
  }

  void complete(P::ExpressionContext *rule, Expr &expr) {
    if (dynamic_cast<P::ReferenceContext *>(rule)) {
      expr.kind = ExprKind::Name;
    } else if (dynamic_cast<P::LiteralContext *>(rule)) {
      literal(rule->getStart()->getType(), expr);
    } else if (auto *call = dynamic_cast<P::CallContext *>(rule)) {
      expr.kind = ExprKind::Call;
      expr.arguments = arguments(call->arguments());
    } else if (auto *binary = dynamic_cast<P::BinaryContext *>(rule)) {
      expr.kind = ExprKind::Binary;
      expr.name = word(binary->op);
    } else if (auto *comparison = dynamic_cast<P::ComparisonContext *>(rule)) {
      if (dynamic_cast<P::ComparisonContext *>(comparison->expression(0)))
        throw Error(expr.span, "comparisons do not chain").help("join them with 'and'");
      expr.kind = ExprKind::Binary;
      expr.name = word(comparison->op);
    } else if (auto *unary = dynamic_cast<P::UnaryContext *>(rule)) {
      expr.kind = ExprKind::Unary;
      expr.name = word(unary->op);
    } else if (auto *index = dynamic_cast<P::IndexContext *>(rule)) {
      expr.kind = ExprKind::Index;
      for (auto *item : index->subscript())
        expr.operands.push_back(subscript(item));
    } else if (auto *brackets = dynamic_cast<P::ListContext *>(rule)) {
      list(brackets, expr);
    } else if (auto *map = dynamic_cast<P::LoopMapContext *>(rule)) {
      expr.kind = ExprKind::LoopMap;
      for (auto *name : map->name())
        expr.operands.push_back(makeExpr(ExprKind::Name, identifier(name)));
    } else if (dynamic_cast<P::MemberContext *>(rule)) {
      expr.kind = ExprKind::Member;
    } else {
      expr.kind = dynamic_cast<P::ChoiceContext *>(rule) ? ExprKind::Choice : ExprKind::Repeat;
    }
  }

  void list(P::ListContext *rule, Expr &expr) {
    std::vector<ExprPtr> items = expressions(rule->expressions());
    expr.kind = rule->name() ? ExprKind::Comprehension : ExprKind::List;
    expr.operands.insert(expr.operands.begin(), items.begin(), items.end());
    if (expr.kind == ExprKind::List)
      return;
    if (items.size() > 1)
      throw Error(items[1]->span, "only one expression can come before 'for'");
    expr.operands.resize(3);
  }

  ExprPtr subscript(P::SubscriptContext *rule) {
    if (rule->low && !rule->colon && span(rule).text() != "new")
      return expression(rule->low);
    auto expr = std::make_shared<Expr>();
    expr->span = span(rule);
    expr->kind = rule->colon ? ExprKind::Slice : rule->low ? ExprKind::NewAxis : ExprKind::Ellipsis;
    if (rule->colon)
      expr->operands = {expression(rule->low), expression(rule->high)};
    return expr;
  }

  template <typename Number>
  static Number number(Span span) {
    Number value{};
    std::string_view digits = span.text();
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc())
      throw Error(span, "this number does not fit in 64 bits");
    return value;
  }

  static void literal(size_t tokenType, Expr &expr) {
    if (tokenType == P::INTEGER) {
      expr.literal = number<int64_t>(expr.span);
    } else if (tokenType == P::FLOAT) {
      expr.literal = number<double>(expr.span);
    } else {
      std::string_view quoted = expr.span.text();
      std::string contents;
      for (size_t i = 1; i + 1 < quoted.size(); ++i)
        contents += quoted[i] == '\\' ? quoted[++i] : quoted[i];
      expr.literal = contents;
    }
  }

  const Source &source;
  antlr4::ANTLRInputStream characters;
  LoopLexer lexer;
  antlr4::CommonTokenStream tokens;
  StrictParser parser;
};

} // namespace

std::vector<Stmt> parseFile(const Source &source, Reporter &reporter) {
  std::string masked = maskedText(source);
  for (int64_t mistakes = 0; mistakes <= limits::errors; ++mistakes) {
    TreeBuilder builder(source, masked);
    try {
      std::vector<Stmt> declarations = builder.file();
      if (mistakes == 0)
        return declarations;
      break;
    } catch (const Error &error) {
      reporter.error(error);
      std::optional<Span> faulty = builder.faultyStatement();
      if (!faulty || !blankStatement(masked, faulty->begin, faulty->end - 1))
        break;
    }
  }
  throw AlreadyReported();
}

ExprPtr parseExpression(const Source &source) {
  return TreeBuilder(source, maskedText(source)).loneExpression();
}

} // namespace loop::lang
