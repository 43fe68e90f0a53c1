import { toInteger } from '../values/convert.js';
import { checkDepth } from '../values/json/json.js';
import { fieldOf, matchingKey, normalName } from '../values/json/loose-keys.js';
import { didYouMean } from '../values/nearest.js';
import { toText } from '../values/text.js';
import { DEFAULTED, isList, isObject, type Value, type ValueObject } from '../values/value.js';
import type { Compiled, Evaluate } from './compiled.js';
import type { FieldName, LocalName, Names, ValueShape } from './names.js';
import { FormulaError, type NodeOf } from './tree.js';

type Reader = (object: ValueObject) => Value;

/** The name as it was declared: the same, else the same but for case, spaces and underscores. */
export function declaredName(name: string, declared: readonly string[]): string | undefined {
  return declared.includes(name) ? name : declared.find((other) => normalName(other) === normalName(name));
}

export function findField(name: string, fields: readonly FieldName[]): FieldName | undefined {
  const declared = declaredName(name, namesOf(fields));
  return fields.find((field) => field.name === declared);
}

/** The `forEach` element or index that a name stands for. Only a field spelt exactly so comes before a loose match. */
export function findLocal(name: string, { locals, fields = [] }: Names): LocalName | undefined {
  if (!locals || locals.has(name) || namesOf(fields).includes(name)) return locals?.get(name);
  return locals.get(declaredName(name, [...locals.keys()]) ?? name);
}

export function namesOf(fields: readonly FieldName[]): string[] {
  return fields.map((field) => field.name);
}

/** Reads exactly this key, and never what an object inherits. */
export function keyReader(key: string): Reader {
  if (key in Object.prototype) return (object) => (Object.hasOwn(object, key) ? (object[key] ?? null) : null);
  return (object) => object[key] ?? null;
}

/** Whether the body had the field, even as `null`. A default does not count. */
export function hasField(object: Value, key: string | undefined): boolean {
  return key !== undefined && isObject(object) && Object.hasOwn(object, key) && !object[DEFAULTED]?.has(key);
}

/** `object.name`. On a list it gives the list of each element's. `key` is the name as declared. */
export function compileMember(object: Compiled, node: NodeOf<'member'>): Compiled & { readonly key: string } {
  const field = memberOf(object.shape, node);
  const key = field?.name ?? node.name;
  const read: Reader = field ? keyReader(key) : (inner) => fieldOf(inner, key) ?? null;
  const { evaluate } = object;

  return {
    key,
    path: object.path === undefined ? undefined : `${object.path}.${key}`,
    shape: field?.shape,
    sensitive: object.sensitive || field?.sensitive,
    evaluate: (scope) => reach(evaluate(scope), read, 0),
    isPresent(scope) {
      const parent = evaluate(scope);
      return isObject(parent) && hasField(parent, field ? key : matchingKey(parent, key));
    },
  };
}

/** `object[index]`, with a position from 1 or a computed name. What is not there is NULL. */
export function compileIndex(object: Compiled, index: Evaluate, node: NodeOf<'index'>): Compiled {
  const { shape, sensitive, evaluate } = object;
  refuseScalar(shape, node.offset);
  if (node.index.kind === 'literal' && node.index.value === 0) {
    throw new FormulaError('The first element of a list is [1].', node.offset);
  }

  return {
    shape: shape?.kind === 'list' ? shape.element : undefined,
    sensitive,
    evaluate(scope) {
      const container = evaluate(scope);
      const key = index(scope);
      if (key === null) return null;
      if (isList(container)) return container[Number(toInteger(key)) - 1] ?? null;
      return isObject(container) ? (fieldOf(container, toText(key)) ?? null) : null;
    },
  };
}

function reach(value: Value, read: Reader, depth: number): Value {
  if (!isList(value)) return isObject(value) ? read(value) : null;

  checkDepth(depth);
  return value.map((element) => reach(element, read, depth + 1));
}

/** Undefined where the shape is open, as inside a `json` field. */
function memberOf(shape: ValueShape | undefined, node: NodeOf<'member'>): FieldName | undefined {
  refuseScalar(shape, node.offset);
  if (shape === undefined || shape.kind === 'scalar') return undefined;

  if (shape.kind === 'list') {
    const field = memberOf(shape.element, node);
    return field && { ...field, shape: { kind: 'list', element: field.shape ?? ANYTHING } };
  }

  const field = findField(node.name, shape.fields);
  if (field) return field;
  throw new FormulaError(`Unknown field "${node.name}".${didYouMean(node.name, namesOf(shape.fields))}`, node.offset);
}

const ANYTHING: ValueShape = { kind: 'scalar', type: 'json' };

function refuseScalar(shape: ValueShape | undefined, offset: number): void {
  if (shape?.kind !== 'scalar' || shape.type === 'json') return;
  throw new FormulaError(`There is nothing inside a value of the type ${shape.type}.`, offset);
}
