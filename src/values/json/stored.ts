import { isClean } from '../clean-text.js';
import { Exact, isDecimal } from '../numbers/number.js';
import { CalendarDate } from '../time/calendar-date.js';
import { Timestamp } from '../time/timestamp.js';
import { DEFAULTED, isList, type Value } from '../value.js';
import { checkDepth } from './json.js';

/** What JSON has no word for is an array that starts with its kind. So are objects, as `jsonb` reorders keys. */
type Stored =
  | null
  | boolean
  | number
  | string
  | ['escaped', string]
  | ['decimal', string]
  | ['date', string]
  | ['timestamp', string, number, number | null]
  | ['list', Stored[]]
  | ['object', [Stored, Stored][], Stored[] | null];

/** A form that passes through JSON and `jsonb` with nothing lost. */
export function toStored(value: Value): unknown {
  return store(value, 0);
}

export function fromStored(stored: unknown): Value {
  const form = stored as Stored;
  if (!Array.isArray(form)) return form;

  switch (form[0]) {
    case 'escaped':
      return JSON.parse(form[1]);
    case 'decimal':
      return new Exact(form[1]);
    case 'date':
      return new CalendarDate(Number(form[1]));
    case 'timestamp':
      return new Timestamp(Number(form[1]), form[2], form[3] ?? undefined);
    case 'list':
      return form[1].map(fromStored);
    case 'object': {
      const object = Object.fromEntries(form[1].map((entry) => entry.map(fromStored)));
      if (form[2]) object[DEFAULTED] = new Set(form[2].map(fromStored));
      return object;
    }
  }
}

function store(value: Value, depth: number): Stored {
  if (typeof value === 'string') return isClean(value) ? value : ['escaped', JSON.stringify(value)];
  if (typeof value !== 'object' || value === null) return value;
  if (isDecimal(value)) return ['decimal', value.toFixed()];
  if (value instanceof CalendarDate) return ['date', String(value.epochDays)];
  if (value instanceof Timestamp)
    return ['timestamp', String(value.epochSeconds), value.micros, value.gapOffset ?? null];

  checkDepth(depth);
  const inner = (part: Value) => store(part, depth + 1);
  if (isList(value)) return ['list', value.map(inner)];

  const entries = Object.entries(value).map(([key, member]): [Stored, Stored] => [inner(key), inner(member)]);
  const defaulted = value[DEFAULTED];
  return ['object', entries, defaulted ? [...defaulted].map(inner) : null];
}
