import { fieldOf } from '../values/json/loose-keys.js';
import { didYouMean } from '../values/nearest.js';
import { isObject, ValueError } from '../values/value.js';
import { declaredName, hasField, keyReader } from './access.js';
import { type Compiled, type Evaluate, notingSecret } from './compiled.js';
import type { Columns, Scope } from './formula.js';
import type { Names, StepName } from './names.js';
import type { ReadLog } from './reads.js';
import { FormulaError, type NodeOf } from './tree.js';

type Member = NodeOf<'member'>;

export const PROPERTIES = {
  message: new Map<string, Evaluate>([
    ['id', (scope) => scope.message.id],
    ['type', (scope) => scope.message.type],
    ['name', (scope) => scope.message.name],
    ['routingKey', (scope) => scope.message.routingKey],
    ['timestamp', (scope) => scope.message.timestamp],
    ['attempt', (scope) => scope.message.attempt],
    ['headers', (scope) => scope.message.headers],
    ['body', (scope) => scope.message.body],
  ]),
  row: new Map<string, Evaluate>([['number', (scope) => scope.rowNumber]]),
};

const UNAVAILABLE = new Map([
  ['target', '$target can be read only where a step updates or deletes a row.'],
  ['message', '$message cannot be read here.'],
  ['row', '$row cannot be read here.'],
]);

/** `$name`, or `$name.member`: these are compiled as one, so that only the named column counts as read. */
export function compileDollar(
  node: NodeOf<'dollar'>,
  member: Member | undefined,
  names: Names,
  log: ReadLog,
): Compiled {
  const { name } = node;
  if ((name === 'message' || name === 'row') && names[name])
    return property(node, member, PROPERTIES[name], names, log);

  if (name === 'target' && names.target) {
    log.add({ target: columnsOf(member?.name) });
    return column((scope) => scope.target, member?.name);
  }

  const { slot, columns, fixedColumns } = findStep(node, names);
  const key = member && (columns ? knownName(node, member, columns) : member.name);
  log.step(slot, columnsOf(key));

  const row: Evaluate<Scope['target']> = (scope) => scope.steps[slot]?.rows[0] ?? null;
  return key !== undefined && fixedColumns ? requireColumn(column(row, key), key, row, `$${name}`) : column(row, key);
}

export function findStep({ name, offset }: NodeOf<'dollar'>, names: Names): StepName {
  const step = names.steps?.get(name);
  if (step) return step;

  const unknown = `Unknown ${names.stepsAre ?? 'step'} "$${name}".`;
  if (names.variables?.has(name)) throw new FormulaError(`${unknown} Did you mean "$$${name}"?`, offset);

  const builtIn = (['target', 'message', 'row'] as const).filter((other) => names[other]);
  const advice = didYouMean(name, [...(names.steps?.keys() ?? []), ...builtIn], '$');
  const unavailable = builtIn.some((other) => other === name) ? `$${name} is not a step.` : UNAVAILABLE.get(name);
  throw new FormulaError(unavailable ?? `${unknown}${advice}`, offset);
}

export function compileVariable({ name, offset }: NodeOf<'variable'>, { variables }: Names, log: ReadLog): Compiled {
  const variable = variables?.get(name);
  if (!variable) {
    throw new FormulaError(`Unknown variable "$$${name}".${didYouMean(name, variables?.keys() ?? [], '$$')}`, offset);
  }

  const { slot, reads } = variable;
  if (!variable.evaluate) log.add({ variables: new Set([slot]) });
  if (reads) log.add(reads);

  // In a later attempt its value may come from the journal, with its formula never evaluated.
  const evaluate: Evaluate = variable.evaluate ?? ((scope) => scope.variable(slot));
  return reads?.sensitive ? { evaluate: notingSecret(evaluate), sensitive: true } : { evaluate };
}

function column(row: Evaluate<Scope['target']>, key: string | undefined): Compiled {
  if (key === undefined) return { evaluate: row };

  const read = keyReader(key);
  return {
    evaluate(scope) {
      const found = row(scope);
      return found && read(found);
    },
    isPresent: (scope) => hasField(row(scope), key),
  };
}

function columnsOf(key: string | undefined): Columns {
  return key === undefined ? 'all' : new Set([key]);
}

function property(
  node: NodeOf<'dollar'>,
  member: Member | undefined,
  all: ReadonlyMap<string, Evaluate>,
  { sensitiveHeaders = [] }: Names,
  log: ReadLog,
): Compiled {
  const known = [...all.keys()];
  const name = member && knownName(node, member, known);
  const evaluate = name && all.get(name);
  if (name === 'attempt') log.add({ perDelivery: true });
  if (name === 'headers' && sensitiveHeaders.length > 0) return headersWith(sensitiveHeaders);
  if (evaluate) return { evaluate, path: name === 'body' ? '$message.body' : undefined };
  throw new FormulaError(`Name a part of $${node.name}, as in $${node.name}.${known[0]}.`, node.offset);
}

function headersWith(sensitiveNames: readonly string[]): Compiled {
  return {
    sensitive: true,
    evaluate(scope) {
      const { headers } = scope.message;
      for (const name of sensitiveNames) scope.noteSecret?.(fieldOf(headers, name) ?? null);
      return headers;
    },
  };
}

function knownName(node: NodeOf<'dollar'>, { name, offset }: Member, known: readonly string[]): string {
  const declared = declaredName(name, known);
  if (declared !== undefined) return declared;

  const advice = didYouMean(name, known) || ` It has ${known.join(', ')}.`;
  throw new FormulaError(`$${node.name} has no "${name}".${advice}`, offset);
}

/** The columns of an `sql` step are known only once it has run. A name that is not among them must not pass for NULL. */
export function requireColumn(column: Compiled, name: string, row: Evaluate, owner: string): Compiled {
  const { evaluate, isPresent } = column;

  return {
    ...column,
    evaluate(scope) {
      const value = evaluate(scope);
      const found = value === null && !isPresent?.(scope) ? row(scope) : null;
      if (!isObject(found)) return value;

      throw new ValueError(`${owner} has no column "${name}".${didYouMean(name, Object.keys(found))}`, '42703');
    },
  };
}
