import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Config } from '../../definition/config.js';
import type { Place } from '../../definition/document/place.js';
import { unknownName } from '../../definition/document/problems.js';
import { literalAt } from '../../definition/literal.js';
import type { EventSpec } from '../../definition/schema/test-schema.js';
import { contentTypeOf } from '../../origins/messages/incoming.js';
import { stringifyJson } from '../../values/json/json.js';
import type { ValueObject } from '../../values/value.js';
import type { EventKind, TestEvent } from './test-case.js';

const BODY_KEYS = ['body', 'text', 'file'] as const;

/** The keys that go with each kind of event. */
const KEYS: Readonly<Record<EventKind, readonly string[]>> = {
  send: [...BODY_KEYS, 'contentType', 'id', 'name', 'routingKey', 'headers', 'status', 'type', 'reason'],
  run: ['file', 'id', 'status', 'reason'],
  recycle: ['status', 'reason'],
  check: ['status', 'reason'],
  enable: [],
  sql: [],
};

const KINDS = Object.keys(KEYS) as EventKind[];

export function buildEvent(spec: EventSpec, place: Place, config: Config): TestEvent | undefined {
  const kind = KINDS.find((candidate) => spec[candidate] !== undefined);
  if (kind === undefined) return void place.reportMissing(`This needs one of the keys ${KINDS.join(', ')}.`);

  for (const key of Object.keys(spec)) {
    if (key !== kind && !KEYS[kind].includes(key)) place.at(key).reportKey(`"${key}" does not go with "${kind}".`);
  }
  if (kind === 'send' && BODY_KEYS.filter((key) => key in spec).length !== 1) {
    place.reportMissing('A message takes exactly one of "body", "text" and "file".');
  }

  const subject = spec[kind] as string;
  const known = namesFor(kind, config);
  if (known && !known.includes(subject)) {
    place.at(kind).report(unknownName(kind === 'check' ? 'check' : 'type', subject, new Set(known)));
  }

  const { id, name, routingKey, status = 'success', type, reason } = spec;
  const file = spec.file && resolve(dirname(place.location.file), spec.file);
  const contentType =
    spec.contentType ?? (file ? contentTypeOf(file) : 'body' in spec ? 'application/json' : undefined);
  const headers = literalAt(spec.headers ?? {}, place.at('headers')) as ValueObject;

  const options = { id, name, routingKey, contentType, headers };
  const body = file ? bytesOf(file, place.at('file')) : Buffer.from(textOf(spec, place));
  return { kind, subject, location: place.location, body, file, options, status, type, reason };
}

function namesFor(kind: EventKind, { types, checks, workflows }: Config): string[] | undefined {
  if (kind === 'sql') return undefined;
  if (kind === 'send') return types.flatMap(({ name, queue }) => [name, queue]);

  const definitions = kind === 'check' ? checks : kind === 'run' ? [...types, ...workflows] : types;
  return definitions.map(({ name }) => name);
}

function textOf(spec: EventSpec, place: Place): string {
  return spec.text ?? stringifyJson(literalAt(spec.body, place.at('body')));
}

function bytesOf(file: string, place: Place): Buffer {
  try {
    return readFileSync(file);
  } catch (error) {
    place.report(`This cannot be read: ${(error as Error).message}`);
    return Buffer.alloc(0);
  }
}
