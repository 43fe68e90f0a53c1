import { percentEncode, toText } from '../values/text.js';
import type { Value } from '../values/value.js';
import { notingSecret } from './compiled.js';
import { Compiler } from './compiler.js';
import type { Formula, SetFormula, Steering } from './formula.js';
import type { Jump } from './functions/definition.js';
import { steeringOf } from './functions/steering.js';
import type { Names, ValueShape } from './names.js';
import { asCondition, asList } from './operators.js';
import { parse, splitTemplate } from './parse.js';
import { NO_COLUMNS, NO_READS } from './reads.js';
import { FormulaError } from './tree.js';

const UNSAFE_IN_URL = /[^\w\-.~!$&'()*+,;=:@/?%]+/g;

export interface SteeringFormula extends Formula<Steering> {
  /** The target of each `GOTOSTEP`, which is always written out, so that it can be checked at load. */
  readonly jumps: readonly Jump[];
}

export interface ListFormula extends Formula {
  /** For the `LocalName` of an element. */
  readonly element: ValueShape | undefined;
  /** Set where the formula is `$step` alone, and so gives that step's rows. */
  readonly stepSlot: number | undefined;
  /** As that step has. */
  readonly fixedColumns?: boolean | undefined;
}

/** Each of these throws `FormulaError`. */
export function compileFormula(text: string, names: Names): Formula {
  const compiler = new Compiler(names);
  const evaluate = compiler.value(parse(text));
  return { text, reads: compiler.reads(), evaluate };
}

export function compileCondition(text: string, names: Names): Formula<boolean | null> {
  const { reads, evaluate } = compileFormula(text, names);
  return { text, reads, evaluate: (scope) => asCondition(evaluate(scope)) };
}

/** A value of `set`, which may give `KEEP()`. */
export function compileSet(text: string, names: Names): SetFormula {
  const compiler = new Compiler(names);
  const evaluate = compiler.result(parse(text), 'keep') as SetFormula['evaluate'];
  return { text, reads: compiler.reads(), evaluate };
}

/** A step's `when`. */
export function compileSteering(text: string, names: Names): SteeringFormula {
  const compiler = new Compiler(names);
  const evaluate = compiler.result(parse(text), 'steering');
  return { text, reads: compiler.reads(), jumps: compiler.jumps, evaluate: (scope) => steeringOf(evaluate(scope)) };
}

/** A text with `{FORMULA}` placeholders. NULL is empty, and `{{` and `}}` stand for braces. */
export function compileTemplate(text: string, names: Names, as: 'text' | 'url' = 'text'): Formula<string> {
  const compiler = new Compiler(names);
  const parts = splitTemplate(text).map((node): Formula<string>['evaluate'] => {
    const part = compiler.value(node);
    if (as === 'text') return (scope) => toText(part(scope), names.timezone);

    const encode =
      node.kind === 'literal' ? (written: string) => written.replace(UNSAFE_IN_URL, percentEncode) : percentEncode;
    const encoded: Formula<string>['evaluate'] = (scope) => encode(toText(part(scope), names.timezone));
    return node.kind !== 'literal' && compiler.reads().sensitive ? notingSecret(encoded) : encoded;
  });
  const evaluate: Formula<string>['evaluate'] = (scope) => parts.map((part) => part(scope)).join('');
  return { text, reads: compiler.reads(), evaluate };
}

/** The fixed parts and the placeholders of such a text, each by itself. */
export function compilePlaceholders(text: string, names: Names): Formula[] {
  return splitTemplate(text).map((node) => {
    const compiler = new Compiler(names);
    const evaluate = compiler.value(node);
    return { text, reads: compiler.reads(), evaluate };
  });
}

/** What a `forEach` runs over: a list, NULL, or the rows of `$step`. */
export function compileList(text: string, names: Names): ListFormula {
  const tree = parse(text);
  const compiler = new Compiler(names);

  const step = tree.kind === 'dollar' ? names.steps?.get(tree.name) : undefined;
  if (step)
    return { ...rowsOfStep(step.slot, text), element: undefined, stepSlot: step.slot, fixedColumns: step.fixedColumns };

  const { evaluate, shape, sensitive = false } = compiler.shaped(tree);
  if (shape && shape.kind !== 'list' && !(shape.kind === 'scalar' && shape.type === 'json')) {
    throw new FormulaError(`${text.trim()} is not a list. Declare the field with "list".`, 0);
  }
  return {
    text,
    reads: { ...compiler.reads(), sensitive },
    evaluate: (scope) => asList(evaluate(scope)),
    element: shape?.kind === 'list' ? shape.element : undefined,
    stepSlot: undefined,
  };
}

export function constant<Result extends Value>(value: Result): Formula<Result> {
  const text = typeof value === 'string' ? `'${value.replaceAll("'", "''")}'` : toText(value) || 'NULL';
  return { text, reads: NO_READS, evaluate: () => value };
}

/** The rows that a step found. It reads none of their columns itself: those show in `Reads.locals` of the loop. */
function rowsOfStep(slot: number, text: string): Formula {
  return {
    text,
    reads: { ...NO_READS, steps: new Map([[slot, NO_COLUMNS]]) },
    evaluate: (scope) => scope.steps[slot]?.rows ?? null,
  };
}
