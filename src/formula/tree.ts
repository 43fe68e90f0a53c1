import { type Value, ValueError } from '../values/value.js';

export type Operator = '+' | '-' | '*' | '/' | '&' | '=' | '<>' | '<' | '<=' | '>' | '>=';

/** `AND`, `OR` and `NOT` are calls, however they were written. */
export type Node = { readonly offset: number } & (
  | { readonly kind: 'literal'; readonly value: Value }
  /** `name`, `$name` and `$$name`. */
  | { readonly kind: 'name'; readonly name: string }
  | { readonly kind: 'dollar'; readonly name: string }
  | { readonly kind: 'variable'; readonly name: string }
  /** `a.b` and `a["b"]`. */
  | { readonly kind: 'member'; readonly object: Node; readonly name: string }
  | { readonly kind: 'index'; readonly object: Node; readonly index: Node }
  | { readonly kind: 'negate'; readonly operand: Node }
  | { readonly kind: 'binary'; readonly operator: Operator; readonly left: Node; readonly right: Node }
  | { readonly kind: 'call'; readonly name: string; readonly args: readonly Node[] }
);

export type NodeOf<Kind extends Node['kind']> = Extract<Node, { readonly kind: Kind }>;

/** A formula that cannot be compiled. */
export class FormulaError extends Error {
  override readonly name: string = 'FormulaError';

  /** @param offset where in the formula's text, from 0 */
  constructor(
    message: string,
    readonly offset: number,
  ) {
    super(message);
  }
}

/** Works on something written out in a formula, whose faults are therefore the formula's and not a message's. */
export function atLoad<Result>(offset: number, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw error instanceof ValueError ? new FormulaError(error.message, offset) : error;
  }
}

export function childrenOf(node: Node): readonly Node[] {
  switch (node.kind) {
    case 'member':
      return [node.object];
    case 'index':
      return [node.object, node.index];
    case 'negate':
      return [node.operand];
    case 'binary':
      return [node.left, node.right];
    case 'call':
      return node.args;
    default:
      return [];
  }
}
