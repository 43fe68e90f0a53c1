import type { MessageType } from '../definition/message-type.js';
import type { Field, FieldShape } from '../definition/source-definition.js';
import { rowsPathOf } from '../source/paths.js';
import { groupBy } from '../util/group-by.js';
import type { ScalarType } from '../values/convert.js';

const SCALARS: Readonly<Record<ScalarType, string>> = {
  text: 'string',
  integer: 'number | bigint',
  decimal: 'number | bigint | string',
  boolean: 'boolean',
  date: 'string',
  timestamp: 'string | Date',
  json: 'unknown',
};

/** A place in a body. `from`, `root` and `rows` may each reach several levels down. */
interface Member {
  readonly members: Map<string, Member>;
  required: boolean;
  scalar?: string;
  /** What a list holds. */
  element?: Member;
  /** It may also be a list of such. */
  repeats?: boolean;
}

/** A TypeScript module with the body that each type reads, as its producer writes it. */
export function bodyTypesOf(types: readonly MessageType[]): string {
  const entries = types.map((type) => {
    const comment = type.description
      ? `  /** ${type.description.replaceAll('*/', '* /').replace(/\s+/g, ' ').trim()} */\n`
      : '';
    const body =
      type.source.format === 'json' && !type.source.decoder ? print(bodyOf(type), '  ') : 'string | Uint8Array';
    return `${comment}  ${JSON.stringify(type.name)}: ${body};\n`;
  });

  return `// Written by \`rowgate types\`. Change the definitions, not this file.

export type OneOrMany<Row> = Row | readonly Row[];

/** The body of each message type, for \`createPublisher<Messages>\`. */
export interface Messages {
${entries.join('')}}
`;
}

/** More of that module: the columns of each table. */
export function tableTypesOf(
  tables: readonly { readonly name: string; readonly columns: readonly string[] }[],
  types: readonly MessageType[],
): string {
  // A type with `schema` names its tenants' tables without one.
  const prefixes = types.flatMap(({ tenancy }) => tenancy?.schema?.prefix ?? []);
  const ofTenants = tables
    .filter(({ name }) => name.includes('.') && prefixes.some((prefix) => name.startsWith(prefix)))
    .map(({ name, columns }) => ({ name: name.slice(name.indexOf('.') + 1), columns }));

  const entries = [...groupBy([...tables, ...ofTenants], ({ name }) => name)].map(([name, alike]) => {
    const columns = [...new Set(alike.flatMap((table) => table.columns))];
    return `  ${JSON.stringify(name)}: ${columns.map((column) => JSON.stringify(column)).join(' | ') || 'never'};\n`;
  });

  return `
/** The columns of each table and view, for \`stepsFor<Tables>\`. */
export interface Tables {
${entries.join('')}}
`;
}

function bodyOf({ source }: MessageType): Member {
  const top = newMember();
  const row = reach(top, rowsPathOf(source), true);

  row.repeats = true;
  addFields(source.fields, row, top);
  return top;
}

function addFields(fields: readonly Field[], parent: Member, top: Member): void {
  for (const { name, from, shape, required, default: fallback } of fields) {
    const path = from === undefined ? [name] : from.replace(/^\//, '').split('.');
    describe(shape, reach(from?.startsWith('/') ? top : parent, path, required && fallback === undefined), top);
  }
}

function describe(shape: FieldShape, member: Member, top: Member): void {
  if (shape.kind === 'object') addFields(shape.fields, member, top);
  else if (shape.kind === 'list') {
    member.element ??= newMember();
    describe(shape.element, member.element, top);
  } else if (shape.format) member.scalar = shape.format.startsWith('epoch') ? SCALARS.integer : 'string';
  else member.scalar = SCALARS[shape.type];
}

function reach(from: Member, path: readonly string[], required: boolean): Member {
  return path.reduce((parent, key) => {
    const member = parent.members.get(key) ?? newMember();
    member.required ||= required;
    parent.members.set(key, member);
    return member;
  }, from);
}

function newMember(): Member {
  return { members: new Map(), required: false };
}

function print({ members, scalar, element, repeats }: Member, indent: string): string {
  if (element) return `ReadonlyArray<${print(element, indent)}>`;
  if (members.size === 0) return scalar ?? 'object';

  const lines = [...members].map(([key, member]) => {
    const name = /^[A-Za-z_]\w*$/.test(key) ? key : JSON.stringify(key);
    const type = print(member, `${indent}  `);
    return `${indent}  ${member.required ? `${name}: ${type}` : `${name}?: ${type} | null`};\n`;
  });
  const object = `{\n${lines.join('')}${indent}}`;
  return repeats ? `OneOrMany<${object}>` : object;
}
