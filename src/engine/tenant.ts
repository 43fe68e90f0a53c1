import type { MessageType, Tenancy } from '../definition/message-type.js';
import type { Scope } from '../formula/formula.js';
import { toText } from '../values/text.js';
import { ValueError } from '../values/value.js';
import { scopeOf } from './row-keys.js';
import type { RowInput } from './row-run.js';

/** Postgres cuts a longer name short, and so would take two tenants for one. */
const LONGEST_NAME_BYTES = 63;
/** In a search path, `$user` stands for another schema even in quotes. */
const OF_POSTGRES = /^(pg_.*|information_schema|\$user)$/s;

/** What a row gives for its type's `schema` and `settings`. Rows with the same key may share a transaction. */
export interface Tenant {
  readonly key: string;
  readonly schema?: string | undefined;
  /** One for each setting. Undefined where there is no row to give them, or its formulas fail. */
  readonly values?: readonly string[] | undefined;
  /** Why the row is rejected. */
  readonly refusal?: string | undefined;
}

export const NO_TENANT: Tenant = { key: '' };

/** @param ownSchema the one with Rowgate's tables */
export function tenantOf(type: MessageType, input: RowInput | undefined, ownSchema: string): Tenant {
  if (!input || !type.tenancy) return NO_TENANT;

  const { schema: template, settings } = type.tenancy;
  const scope = scopeOf(type, input);
  let formula = 'schema';

  try {
    const schema = template && schemaName(template, scope, type.timezone, ownSchema);
    const values = settings.map((setting) => {
      formula = setting.name;
      return withoutNul(toText(setting.formula.evaluate(scope), type.timezone));
    });
    return { key: `\0${schema ?? ''}\0${values.join('\0')}`, schema, values };
  } catch (error) {
    if (!(error instanceof ValueError)) throw error;
    return { ...NO_TENANT, refusal: `The formula of "${formula}" failed: ${error.message}` };
  }
}

export function isReservedSchema(name: string, ownSchema: string): boolean {
  return name === ownSchema || name === 'public' || OF_POSTGRES.test(name);
}

function schemaName(
  template: NonNullable<Tenancy['schema']>,
  scope: Scope,
  timezone: string,
  ownSchema: string,
): string {
  const parts = template.parts.map((part) => toText(part.evaluate(scope), timezone));
  if (parts.includes('')) throw new ValueError(`a part of "${template.text}" is NULL or empty.`);

  const name = withoutNul(parts.join(''));
  if (Buffer.byteLength(name) > LONGEST_NAME_BYTES) {
    throw new ValueError(`the name of a schema takes at most ${LONGEST_NAME_BYTES} bytes.`);
  }
  if (isReservedSchema(name, ownSchema)) throw new ValueError(`"${name}" belongs to Postgres or Rowgate.`);
  return name;
}

function withoutNul(text: string): string {
  if (text.includes('\0')) throw new ValueError('Postgres takes no NUL character.');
  return text;
}
