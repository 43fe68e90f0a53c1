import { isIPv4, isIPv6 } from 'node:net';
import type { MatchOperator } from '../definition/step.js';
import { codecFor } from '../target/codecs/column-codec.js';
import type { Column } from '../target/table.js';
import { toText } from '../values/text.js';
import { unlessValueError } from '../values/value.js';

/**
 * Gives one key for all the texts that Postgres counts as equal, whether it prints them or reads them. Unequal ones
 * may share a key too, which costs only speed. Undefined where it cannot tell.
 */
export type Coarsen = (text: string) => string | number | undefined;

const exact: Coarsen = (text) => text;
const unpadded: Coarsen = (text) => text.trimEnd();
const hexDigits: Coarsen = (text) => text.toLowerCase().replace(/[^0-9a-f]/g, '');

// Wide enough for the case rules of any locale, the Turkish i included.
const caseless: Coarsen = (text) => text.toLowerCase().toUpperCase().normalize('NFD').replace(/\p{M}/gu, '').trimEnd();

const numeric: Coarsen = (text) => {
  const number = Number(text);
  return Number.isNaN(number) && text !== 'NaN' ? undefined : number;
};

/** The address alone, in one spelling. A URL's host has only one for each IPv6 address. */
const address: Coarsen = (text) => {
  const [host = ''] = text.split('/');
  if (isIPv4(host)) return host;
  return isIPv6(host) ? URL.parse(`http://[${host}]`)?.hostname : undefined;
};

function asValue(name: string): Coarsen {
  const codec = codecFor({ name, category: 'D', isArray: false }, 'UTC');
  return (text) => unlessValueError(() => toText(codec.read(text), 'UTC'));
}

const BY_TYPE: Readonly<Record<string, Coarsen>> = {
  text: unpadded,
  // Postgres drops the spaces that run past a column's length.
  varchar: unpadded,
  bpchar: unpadded,
  citext: caseless,
  uuid: hexDigits,
  inet: address,
  cidr: address,
  macaddr: hexDigits,
  bytea: exact,
  bool: exact,
  name: exact,
  float8: numeric,
  int2: numeric,
  int4: numeric,
  int8: numeric,
  numeric,
  date: asValue('date'),
  timestamp: asValue('timestamp'),
  timestamptz: asValue('timestamptz'),
};

/** Undefined where the term is no equality, or the column's idea of equal is not known. It then narrows no key. */
export function coarsenFor(column: Column, operator: MatchOperator = 'eq'): Coarsen | undefined {
  const { name, category, isArray } = column.type;
  if (isArray || !column.deterministic) return undefined;

  if (operator === 'ignoreCase') return category === 'S' ? caseless : undefined;
  if (operator !== 'eq') return undefined;
  return category === 'E' ? exact : Object.hasOwn(BY_TYPE, name) ? BY_TYPE[name] : undefined;
}

const STORED_AS_GIVEN = ['text', 'varchar', 'bpchar', 'citext', 'uuid', 'int2', 'int4', 'int8', 'date', 'inet'];

/** Whether a parameter's text tells the key that the column will hold, with no rounding and no time zone in between. */
export function isStoredAsGiven({ type }: Column): boolean {
  return type.category === 'E' || STORED_AS_GIVEN.includes(type.name);
}
