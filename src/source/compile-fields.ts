import type { Field, FieldShape, SourceDefinition } from '../definition/source-definition.js';
import { isList, isObject } from '../values/kinds.js';
import { DEFAULTED, type Value, type ValueObject } from '../values/value.js';
import { compileScalar, readJsonCell, type Typer } from './compile-scalar.js';
import { compilePath, Matches, setKey } from './paths.js';
import { RAW_TEXT, SEVERAL } from './row-notes.js';
import type { RowTyping } from './row-typing.js';
import { rowIsTop } from './top-fields.js';

type FieldReader = (object: ValueObject, typing: RowTyping) => Value | Matches | undefined;
type ObjectTyper = (object: ValueObject, typing: RowTyping) => ValueObject;

export function compileFields(source: SourceDefinition, fields: readonly Field[], sensitive: boolean): ObjectTyper {
  const compiled = fields.map((field) => ({
    name: field.name,
    required: field.required,
    fallback: field.default,
    isOwn: !field.from?.startsWith('/') || rowIsTop(source),
    read: compileRead(source, field),
    type: compileShape(source, field.shape, sensitive || field.sensitive),
    gather: compileGather(field),
  }));

  return (object, typing) => {
    const typed: { [name: string]: Value; [DEFAULTED]?: Set<string> } = {};
    let found = 0;

    for (const field of compiled) {
      const problemCount = typing.problemCount;
      const raw = field.read(object, typing);
      let value = field.fallback;

      if (raw !== undefined) {
        if (field.isOwn) found++;
        const given = raw instanceof Matches ? field.gather(raw, typing) : raw;
        value = given === null ? null : field.type(given, typing);
      } else if (value !== undefined) {
        typed[DEFAULTED] = (typed[DEFAULTED] ?? new Set<string>()).add(field.name);
      }

      if (value !== undefined) setKey(typed, field.name, value);
      if (field.required && (value ?? null) === null && typing.problemCount === problemCount) {
        typing.reject(' is required');
      }
      if (typing.problemCount > problemCount) typing.placeSince(problemCount, `.${field.name}`);
    }

    typing.found = found;
    return typed;
  };
}

function compileRead(source: SourceDefinition, { name, from = name }: Field): FieldReader {
  if (!from.startsWith('/')) return compilePath(from.split('.'));

  if (rowIsTop(source)) {
    const read = compilePath(from.slice(1).split('.'));
    return (_object, { row }) => read(row);
  }
  return (_object, { row }) => {
    const value = row[from];
    return isList(value) && row[SEVERAL + from] ? new Matches(value) : value;
  };
}

/** Only a list can take what a path found in several elements. */
function compileGather({ name, from = name, shape }: Field): (matches: Matches, typing: RowTyping) => Value {
  if (shape.kind !== 'list') {
    const problem = `: its path "${from}" crosses a list or a repeated element. Make the field a list to take every value`;
    return (_matches, typing) => typing.reject(problem);
  }
  if (shape.element.kind === 'list') return ({ values }) => values;
  return ({ values }) => values.flatMap((value) => (isList(value) ? value : [value]));
}

function compileShape(source: SourceDefinition, shape: FieldShape, sensitive: boolean): Typer {
  if (shape.kind === 'scalar') return compileScalar(source, shape, sensitive);

  const type =
    shape.kind === 'object'
      ? compileObject(compileFields(source, shape.fields, sensitive))
      : compileList(shape.element, compileShape(source, shape.element, sensitive));

  return (value, typing) => {
    const nested = typing.isCsv && typeof value === 'string' ? readJsonCell(source, value, typing) : value;
    return nested === null ? null : type(nested, typing);
  };
}

function compileObject(typeFields: ObjectTyper): Typer {
  return (value, typing) => {
    if (isObject(value)) return typeFields(value, typing);
    if (typing.isXml && typeof value === 'string') {
      const typed = typeFields({ [RAW_TEXT]: value }, typing);
      if (typing.found > 0) return typed;
    }
    return typing.reject(` is ${describeKind(value)}, not an object`);
  };
}

function compileList(element: FieldShape, typeElement: Typer): Typer {
  return (value, typing) => {
    if (!isList(value) && !typing.isXml) return typing.reject(` is ${describeKind(value)}, not a list`);

    const items = isList(value) ? value : [value];
    let found = 0;

    const typed = items.map((item, index) => {
      const problemCount = typing.problemCount;
      const typedItem = item === null ? null : typeElement(item, typing);
      if (item !== null) found += typing.found;
      if (typing.problemCount > problemCount) typing.placeSince(problemCount, `[${index + 1}]`);
      return typedItem;
    });

    // <lines><line/><line/></lines> would otherwise load as one line of NULLs.
    if (typing.isXml && element.kind === 'object' && found === 0 && items.some(isObject)) {
      return typing.reject(' has none of its declared fields. If it wraps the elements, name them: from: WRAPPER.NAME');
    }
    return typed;
  };
}

export function describeKind(value: Value): string {
  if (value === null) return 'null';
  if (isList(value)) return 'a list';
  return typeof value === 'string' ? 'text' : isObject(value) ? 'an object' : 'a single value';
}
