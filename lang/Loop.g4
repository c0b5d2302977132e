// The syntax of loop; docs/language.md gives the meaning. Newlines are not significant. Every
// choice needs a fixed lookahead, so SLL prediction is enough.
grammar Loop;

file : declaration* EOF;

loneExpression : expression EOF;

declaration
  : 'import' importPath (',' importPath)*                                        # Import
  | 'module' name formals? block                                                 # Module
  | 'solver' own=name formals? ('extends' base=name arguments?)? block           # Solver
  | 'let' name '=' expression                                                    # Constant
  | function                                                                     # GlobalFunction
  ;

importPath : name ('.' name)*;

function : 'fn' own=name formals ('->' result=name)? ('=' expression | block);

formals : '(' (formal (',' formal)* ','?)? ')';

formal : own=name (':' annotation=name)? ('=' expression)?;

block : '{' statement* '}';

statement : action ('if' expression)?;

action
  : ('let' | 'unit'? 'param' | 'buffer' | 'readout' | 'metric' | 'inject' | 'block' | 'damp')
      name '=' expression                                                        # Binding
  | 'state' own=name (':' annotation=name)? '=' expression                       # State
  | 'option' name '=' expression (',' name '=' expression)*                      # Options
  | ('input' | 'target') own=name ':' element=name '[' expressions? ']'          # Input
  | name '=' expression                                                          # Assignment
  | function                                                                     # LocalFunction
  | ('return' | 'loss' | 'batch' | 'steps' | 'ema' | 'schedule' | 'clip')
      expression                                                                 # Keyed
  | 'segments' 'of' expression (',' 'at' 'most' expression)?                     # Segments
  | 'require' expression ',' expression                                          # Require
  | 'geometry' name arguments?                                                   # Geometry
  | 'halt' name 'if' expression                                                  # Halt
  | 'iterate' ('at' 'most' expression)? block                                    # Iterate
  | 'flow' time=name ',' interval=name 'over' grid=name block                    # Flow
  | 'repeat' expression block truncation?                                        # InnerLoop
  | truncation                                                                   # LoopTruncation
  | 'restarts' expression ('select' name | vote='vote') expression               # Restarts
  | 'train' block                                                                # Train
  | NAME arguments ('for' expression (',' expression)*)?                         # Optimizer
  ;

truncation : 'gradient' 'through' 'last' expression;

// From the tightest binding to the loosest.
expression
  : expression arguments                                                         # Call
  | expression '[' subscript (',' subscript)* ']'                                # Index
  | expression '.' name                                                          # Member
  | <assoc=right> expression op='**' expression                                  # Binary
  | op='-' expression                                                            # Unary
  | expression op=('*' | '/' | '//' | '%') expression                            # Binary
  | expression op=('+' | '-') expression                                         # Binary
  | expression op=('<' | '<=' | '>' | '>=' | '==' | '!=' | 'in') expression      # Comparison
  | op='not' expression                                                          # Unary
  | expression op='and' expression                                               # Binary
  | expression op='or' expression                                                # Binary
  | 'if' expression 'then' expression 'else' expression                          # Choice
  | 'repeat' expression '{' expression '}'                                       # Repeat
  | '[' (expressions ('for' name 'in' expression ('if' expression)?)?)? ']'      # List
  | '(' expression ')'                                                           # Group
  | (INTEGER | FLOAT | STRING)                                                   # Literal
  | name 'of' name                                                               # LoopMap
  | name                                                                         # Reference
  ;

expressions : expression (',' expression)* ','?;

arguments : '(' (argument (',' argument)* ','?)? ')';

argument : (name '=')? expression;

subscript : '...' | low=expression (colon=':' high=expression?)? | colon=':' high=expression?;

// These words begin or join statements, and are ordinary names elsewhere.
name
  : NAME | 'at' | 'batch' | 'block' | 'buffer' | 'clip' | 'damp' | 'ema' | 'flow' | 'geometry'
  | 'gradient' | 'halt' | 'inject' | 'input' | 'last' | 'loss' | 'metric' | 'most' | 'of' | 'option'
  | 'over' | 'param' | 'readout' | 'require' | 'restarts' | 'schedule' | 'segments' | 'select'
  | 'state' | 'steps' | 'target' | 'through' | 'train' | 'unit' | 'vote'
  ;

NAME : [a-zA-Z_] [a-zA-Z_0-9]*;
INTEGER : DIGITS;
FLOAT : DIGITS? '.' DIGITS EXPONENT? | DIGITS EXPONENT;
STRING : '"' (~["\\\r\n] | '\\' ["\\])* '"';
COMMENT : '#' ~[\r\n]* -> skip;
SPACE : [ \t\r\n]+ -> skip;
STRAY : .; // Left for the parser to report.

fragment DIGITS : [0-9]+;
fragment EXPONENT : [eE] [+-]? DIGITS;
