import type { Place, Problems } from '../definition/document/place.js';
import { compileTemplate } from '../formula/compile.js';
import { Compiler } from '../formula/compiler.js';
import type { Scope } from '../formula/formula.js';
import { SECRET } from '../formula/functions/secret.js';
import { findBuiltIn } from '../formula/functions/table.js';
import type { Names } from '../formula/names.js';
import { asCondition } from '../formula/operators.js';
import { parse, splitTemplate } from '../formula/parse.js';
import { childrenOf, type Node } from '../formula/tree.js';
import { unlessValueError, type Value, ValueError } from '../values/value.js';

/** These evaluate their first argument, and the others only if it comes to that. */
const LAZY = /^(I?IF|AND|OR|COALESCE|SWITCH|IFERROR)$/;
const CATCHES = /^(IFERROR|ISERROR)$/;

/**
 * Evaluates the parts of formulas that read nothing. One that fails is a problem, or a warning where only some rows
 * reach it. Loading does not do this, since a definition may fail on purpose, or in a step that never runs.
 */
export function checkConstantFormulas(problems: Problems): void {
  for (const place of problems.formulaPlaces) {
    const { names, compile, formula } = place.origin.site ?? {};
    if (!names || !formula) continue;

    const { text } = formula as { text: string };
    for (const tree of compile === compileTemplate ? splitTemplate(text) : [parse(text)])
      check(tree, true, place, names);
  }
}

function check(node: Node, isAlwaysReached: boolean, place: Place, names: Names): void {
  if (isConstant(node)) {
    try {
      evaluate(node, names);
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      if (isAlwaysReached) place.report(`This always fails: ${error.message}`, node.offset);
      else place.warn(`This fails whenever it is reached: ${error.message}`, node.offset);
    }
    return;
  }

  const name = node.kind === 'call' ? node.name.toUpperCase() : '';
  const [first, ...others] = childrenOf(node);
  if (first && !CATCHES.test(name)) check(first, isAlwaysReached, place, names);

  const isChoice = /^I?IF$/.test(name) && first && isConstant(first);
  const taken = isChoice ? others[unlessValueError(() => asCondition(evaluate(first, names))) ? 0 : 1] : undefined;
  for (const other of isChoice ? others.filter((each) => each === taken) : others) {
    check(other, isAlwaysReached && (isChoice || !LAZY.test(name)), place, names);
  }
}

function isConstant(node: Node): boolean {
  if (node.kind === 'name' || node.kind === 'dollar' || node.kind === 'variable') return false;

  const builtIn = node.kind === 'call' ? findBuiltIn(node.name) : undefined;
  if (node.kind === 'call' && (!builtIn || builtIn.volatile || builtIn.gives || builtIn === SECRET)) return false;
  return childrenOf(node).every(isConstant);
}

function evaluate(constant: Node, names: Names): Value {
  return new Compiler(names).value(constant)({} as Scope);
}
