import Papa from 'papaparse';
import type { Field, FieldShape, SourceDefinition } from '../../definition/source-definition.js';

type Tree = null | Tree[] | { [name: string]: Tree };

/** A body in the source's own format, with one row that has every declared field and no values. */
export function sampleBody({ format, fields, root, rows, csv }: SourceDefinition): string {
  if (format === 'csv') {
    const lines = [fields.map(pathOf), fields.map(() => '')].slice(csv.header === false ? 1 : 0);
    return Papa.unparse(lines, { delimiter: csv.delimiter ?? ',', newline: '\n' });
  }

  const isFromTop = (field: Field) => pathOf(field).startsWith('/');
  const toRow = [root, rows].filter(Boolean).join('.');
  const row = blankRow(fields.filter((field) => !isFromTop(field)));
  const top = blankRow(fields.filter(isFromTop), toRow ? place({}, toRow, rows ? [row] : row) : row);

  if (format === 'xml') return elementLines('message', top).join('\n');
  return JSON.stringify(top, null, format === 'json' ? 2 : undefined);
}

function pathOf({ name, from }: Field): string {
  return from ?? name;
}

type Branch = Record<string, Tree>;

function blankRow(fields: readonly Field[], row: Branch = {}): Branch {
  for (const field of fields) place(row, pathOf(field).replace(/^\//, ''), blank(field.shape));
  return row;
}

function blank(shape: FieldShape): Tree {
  if (shape.kind === 'scalar') return null;
  return shape.kind === 'list' ? [blank(shape.element)] : blankRow(shape.fields);
}

/** Puts a value at a dotted path. In a list, that goes on in its one element. */
function place(branch: Branch, path: string, value: Tree): Branch {
  const [name = '', ...rest] = path.split('.');
  const known = Object.hasOwn(branch, name) ? branch[name] : undefined;

  if (rest.length === 0) branch[name] = known ?? value;
  else {
    const inner = place(([known].flat()[0] ?? {}) as Branch, rest.join('.'), value);
    branch[name] = Array.isArray(known) ? [inner] : inner;
  }
  return branch;
}

function elementLines(name: string, tree: Tree): string[] {
  if (Array.isArray(tree)) return elementLines(name, tree[0] ?? null);

  const entries = Object.entries(tree ?? {}).filter(([key]) => key !== '#text');
  const attributes = entries.flatMap(([key]) => (key.startsWith('@') ? ` ${key.slice(1)}=""` : []));
  const inner = entries.flatMap(([key, child]) => (key.startsWith('@') ? [] : elementLines(key, child)));

  const [open, close] = [`<${name}${attributes.join('')}>`, `</${name}>`];
  return inner.length === 0 ? [open + close] : [open, ...inner.map((line) => `  ${line}`), close];
}
