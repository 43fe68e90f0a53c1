import type { Field, FieldShape, SourceDefinition } from '../definition/source-definition.js';
import { memoize } from '../util/memoize.js';
import { convert } from '../values/convert.js';
import { DEFAULTED, isList, isObject, type Value, ValueError, type ValueObject } from '../values/value.js';
import { type DecimalMark, respellerOf } from './csv/respell.js';
import { readJson } from './json/read-json.js';
import { compileName, compilePath, Matches, rowIsTop, setKey } from './paths.js';
import { MONTH_FIRST, RAW_TEXT, SEVERAL, type Spelling, UnreadableSource } from './source-row.js';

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
  if (!from.startsWith('/')) return from.includes('.') ? compilePath(from.split('.')) : compileName(from);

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

/** Types a value that is not NULL. What does not fit is noted in `typing`. */
export type Typer = (value: Value, typing: RowTyping) => Value;

function compileScalar(
  source: SourceDefinition,
  shape: Extract<FieldShape, { kind: 'scalar' }>,
  sensitive: boolean,
): Typer {
  const { type, format } = shape;
  if (type === 'json') {
    return (value, typing) => (typing.isCsv && typeof value === 'string' ? readJsonCell(source, value, typing) : value);
  }

  const options = { timezone: source.timezone, format };
  const convertText = (text: string): Value => convert(text, type, options);
  // Few days recur in many rows.
  const fromText = type === 'date' ? memoize(convertText) : convertText;
  const respeller = respellerOf(shape, source.csv);

  return (raw, typing) => {
    let value = typing.isXml ? textOfElement(raw, type !== 'text') : raw;
    if (isList(value) || isObject(value)) {
      return typing.reject(` is ${isList(value) ? 'a list' : 'an object'}, not a single ${type} value`);
    }

    try {
      if (typing.isCsv && respeller && typeof value === 'string') {
        value = value.trim() === '' ? null : respeller.respell(value.trim(), typing);
      }
      return typeof value === 'string' ? fromText(value) : convert(value, type, options);
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      return typing.reject(sensitive ? ` is not a valid ${type} (its value is sensitive)` : `: ${error.message}`);
    }
  };
}

function textOfElement(element: Value, trim: boolean): Value {
  const isLeaf = isObject(element) && Object.keys(element).every((key) => key === RAW_TEXT || key.startsWith('@'));
  const text = isLeaf ? (element[RAW_TEXT] ?? null) : element;
  return trim && typeof text === 'string' ? text.trim() || null : text;
}

/** A cell holds a nested value as JSON. */
function readJsonCell(source: SourceDefinition, cell: string, typing: RowTyping): Value {
  try {
    return readJson(source, cell);
  } catch (error) {
    if (!(error instanceof UnreadableSource)) throw error;
    return typing.reject(`: ${error.message}`);
  }
}

const MAX_PROBLEMS = 5;

/** What is known while one row is being typed. */
export class RowTyping {
  readonly isXml: boolean;
  readonly isCsv: boolean;
  /** That of the CSV source, unless it is unclear. */
  readonly decimalMark: DecimalMark | undefined;

  /** How many of its own declared fields the object typed last had. */
  found = 0;
  problemCount = 0;
  private problems: { place: string; readonly text: string }[] | undefined;

  constructor(
    readonly row: ValueObject,
    spelling: Value | undefined,
  ) {
    this.isXml = spelling === ('xml' satisfies Spelling);
    if (spelling === ('csv' satisfies Spelling)) this.decimalMark = '.';
    else if (spelling === ('csv with decimal commas' satisfies Spelling)) this.decimalMark = ',';
    this.isCsv = this.decimalMark !== undefined || spelling === ('csv with unclear decimals' satisfies Spelling);
  }

  get hasMonthFirst(): boolean {
    return Boolean(this.row[MONTH_FIRST]);
  }

  /** Notes what is wrong with the value at hand, and gives the NULL that stands in for it. */
  reject(text: string): null {
    this.problems ??= [];
    if (this.problemCount++ < MAX_PROBLEMS) this.problems.push({ place: '', text });
    return null;
  }

  /** Problems learn their place on the way out, so that a good row never builds a path. */
  placeSince(problemCount: number, step: string): void {
    for (const problem of this.problems?.slice(problemCount) ?? []) problem.place = step + problem.place;
  }

  /** The first field that does not fit, without the index of any list. */
  get firstField(): string | undefined {
    return this.problems?.[0]?.place.slice(1).split('[', 1)[0];
  }

  error(): string | undefined {
    if (this.problems === undefined) return undefined;

    const texts = this.problems.map(({ place, text }) => `Field "${place.slice(1)}"${text.replace(/\.$/, '')}`);
    if (this.problemCount > MAX_PROBLEMS) texts.push(`and ${this.problemCount - MAX_PROBLEMS} more`);
    return texts.join('; ');
  }
}
