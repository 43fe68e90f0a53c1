import { didYouMean } from '../values/nearest.js';
import { findField, findLocal, hasField, keyReader, namesOf } from './access.js';
import type { Compiled } from './compiled.js';
import { findBuiltIn } from './functions/table.js';
import { now } from './functions/time.js';
import type { FieldName, LocalName, Names } from './names.js';
import type { ReadLog } from './reads.js';
import { FormulaError, type NodeOf } from './tree.js';

/** The caller notes what it reads of the element. */
export function compileLocal({ slot, shape, sensitive }: LocalName): Compiled {
  return { shape, sensitive, evaluate: (scope) => scope.locals[slot] ?? null };
}

/** A name with no `$`: an element, a field, `S1`, or a word such as `SYSDATE`. */
export function compileName(node: NodeOf<'name'>, names: Names, log: ReadLog): Compiled {
  const local = findLocal(node.name, names);
  if (local) {
    log.local(local.slot, 'all');
    return compileLocal(local);
  }

  const field = findField(node.name, names.fields ?? []) ?? numberedField(node, names.fields ?? []);
  if (field) {
    const read = keyReader(field.name);
    return {
      path: field.name,
      shape: field.shape,
      sensitive: field.sensitive,
      evaluate: (scope) => read(scope.fields),
      isPresent: (scope) => hasField(scope.fields, field.name),
    };
  }

  const word = node.name.toUpperCase();
  const evaluate = names.words?.get(word);
  if (evaluate) return { evaluate };
  if (word !== 'SYSDATE')
    throw new FormulaError(`Unknown field "${node.name}".${advice(node.name, names)}`, node.offset);

  log.add({ volatile: true, perDelivery: true });
  return { evaluate: now };
}

function numberedField({ name, offset }: NodeOf<'name'>, fields: readonly FieldName[]): FieldName | undefined {
  if (!/^s\d+$/i.test(name)) return undefined;

  const field = fields[Number(name.slice(1)) - 1];
  if (field) return field;
  throw new FormulaError(`There is no ${name}: fields count from S1, and there are ${fields.length}.`, offset);
}

function advice(name: string, { fields = [], locals, words, steps, variables }: Names): string {
  if (steps?.has(name)) return ` Did you mean "$${name}"?`;
  if (variables?.has(name)) return ` Did you mean "$$${name}"?`;

  const hyphenated = namesOf(fields).find((field) => field.startsWith(`${name}-`));
  if (hyphenated) return ` A name with a hyphen stands in backticks: \`${hyphenated}\`.`;

  const spelling = didYouMean(name, [...(locals?.keys() ?? []), ...namesOf(fields), ...(words?.keys() ?? [])]);
  if (spelling) return spelling;
  if (findBuiltIn(name)?.least === 0) return ` Did you mean "${name.toUpperCase()}()"?`;
  return ` If it is meant as text, put it in quotes, or write { value: ${name} }.`;
}
