import { compileIndex, compileMember, findLocal } from './access.js';
import { compileLocal, compileName } from './bare-names.js';
import { compileCall } from './call.js';
import { type Compiled, type Evaluate, notingSecret } from './compiled.js';
import { compileDollar, compileVariable, requireColumn } from './dollar-names.js';
import type { Reads } from './formula.js';
import type { FormulaResult, Jump, ResultKind } from './functions/definition.js';
import { findBuiltIn } from './functions/table.js';
import type { Names } from './names.js';
import { compileBinary, compileNegation } from './operators.js';
import { ReadLog } from './reads.js';
import { FormulaError, type Node, type NodeOf } from './tree.js';

/** These answer a question about a value, and give nothing of it. */
const ASKS = /^(?:[=<>]+|IS\w+|IN|DIFFERS|AND|OR|NOT|REGEX_?MATCH)$/;
/** These hand on or join what they are given, so a secret stays as it was and the words around it are none. */
const HANDS_ON = /^(?:&|CONCAT|I?IF|IFERROR|COALESCE|SWITCH|FAILROW|FAILSTEP|ENDJOB)$/;

/** The parser bounds parentheses. This bounds chains such as `a + b + …`, which also take stack to evaluate. */
const MAX_DEPTH = 500;

/** Turns the tree of one formula into closures, and notes what they read. */
export class Compiler {
  readonly log = new ReadLog();
  readonly jumps: Jump[] = [];
  private depth = 0;
  /** An operand of the operation that is being compiled, or else the whole formula, is sensitive. */
  private sensitive = false;

  constructor(readonly names: Names) {}

  reads(): Reads {
    return { ...this.log.total(), sensitive: this.sensitive };
  }

  /** For a function that gives a sensitive value of its own. */
  markSensitive(): void {
    this.sensitive = true;
  }

  value(node: Node): Evaluate {
    return this.use(this.shaped(node));
  }

  /** A part whose result is the whole formula's, and so may be `KEEP()` or a steering function if that is `allowed`. */
  result(node: Node, allowed: ResultKind | undefined): Evaluate<FormulaResult> {
    if (node.kind !== 'call') return this.value(node);
    return this.use(this.deeper(node, () => this.operation(node, () => compileCall(node, this, allowed))));
  }

  shaped(node: Node): Compiled {
    const compiled = this.unlogged(node);
    const { path, evaluate, isPresent } = compiled;
    if (path !== undefined) this.log.add({ inputs: new Set([{ path, evaluate, isPresent }]) });
    return compiled;
  }

  /** For the `customer` of `customer.email`, where only the whole path counts as read. */
  private unlogged(node: Node): Compiled {
    return this.deeper(node, () => this.compile(node));
  }

  private compile(node: Node): Compiled {
    const { names, log } = this;

    switch (node.kind) {
      case 'literal':
        return { evaluate: () => node.value };
      case 'name':
        return compileName(node, names, log);
      case 'dollar':
        return compileDollar(node, undefined, names, log);
      case 'variable':
        return compileVariable(node, names, log);
      case 'member':
        return this.member(node);
      case 'index':
        return compileIndex(this.shaped(node.object), this.value(node.index), node);
      case 'negate':
        return this.operation(node, () => compileNegation(this.value(node.operand)));
      case 'binary':
        return this.operation(node, () =>
          compileBinary(node.operator, this.value(node.left), this.value(node.right), names.timezone),
        );
      case 'call':
        // With no other kind of result allowed, a call gives a value.
        return this.operation(node, () => compileCall(node, this, undefined) as Evaluate);
    }
  }

  private use<Outcome>({ evaluate, sensitive = false }: Compiled<Outcome>): Evaluate<Outcome> {
    this.sensitive ||= sensitive;
    return evaluate;
  }

  /** A call or an operator. What it makes of a sensitive operand is sensitive too. */
  private operation<Outcome extends FormulaResult>(node: Node, compile: () => Evaluate<Outcome>): Compiled<Outcome> {
    const outer = this.sensitive;
    this.sensitive = false;
    const evaluate = compile();
    const effect = this.sensitive ? effectOnSecret(node) : undefined;
    this.sensitive = outer;

    if (effect === 'changes') return { evaluate: notingSecret(evaluate), sensitive: true };
    return { evaluate, sensitive: effect === 'handsOn' };
  }

  private member(node: NodeOf<'member'>): Compiled {
    const { object } = node;
    if (object.kind === 'dollar') return compileDollar(object, node, this.names, this.log);

    const local = object.kind === 'name' ? findLocal(object.name, this.names) : undefined;
    if (!local) return compileMember(this.unlogged(object), node);

    const element = compileLocal(local);
    const member = compileMember(element, node);
    this.log.local(local.slot, new Set([member.key]));
    return local.fixedColumns ? requireColumn(member, member.key, element.evaluate, 'The element') : member;
  }

  private deeper<Inner>(node: Node, compile: () => Inner): Inner {
    if (++this.depth > MAX_DEPTH) {
      throw new FormulaError(`The formula chains more than ${MAX_DEPTH} operations.`, node.offset);
    }
    const inner = compile();
    this.depth--;
    return inner;
  }
}

/** What a call or an operator makes of a sensitive operand. */
function effectOnSecret(node: Node): 'asks' | 'handsOn' | 'changes' {
  const isBuiltIn = node.kind === 'call' && findBuiltIn(node.name) !== undefined;
  const name = isBuiltIn ? node.name.toUpperCase() : node.kind === 'binary' ? node.operator : '';
  if (ASKS.test(name)) return 'asks';
  return HANDS_ON.test(name) ? 'handsOn' : 'changes';
}
