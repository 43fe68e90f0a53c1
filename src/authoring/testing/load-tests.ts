import { readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import type { Config } from '../../definition/config.js';
import { connectionAt } from '../../definition/connection.js';
import { checkSchema } from '../../definition/document/check-schema.js';
import { type Place, Problems } from '../../definition/document/place.js';
import { ConfigFolder, type Preview } from '../../definition/folder/config-folder.js';
import { literalAt } from '../../definition/formula-at.js';
import { type EventSpec, type TablesSpec, type TestSpec, testFileSchema } from '../../definition/schema/test-schema.js';
import { contentTypeOf } from '../../origins/messages/incoming.js';
import { stringifyJson } from '../../values/json/json.js';
import { unknownName } from '../../values/nearest.js';
import type { ValueObject } from '../../values/value.js';
import type { EventKind, Expectation, GivenRows, TestCase, TestEvent } from './test-case.js';

/** Reads the `tests` of a config folder. Throws one `DefinitionError` with the problems of all its files. */
export async function loadTests(config: Config, preview?: Preview): Promise<TestCase[]> {
  const problems = new Problems();
  const folder = await ConfigFolder.open(config.dir, problems, preview);
  const tests: TestCase[] = [];

  for (const document of await folder.documents('tests')) {
    const file = document && checkSchema(testFileSchema, document);
    if (!file) continue;

    const shared = tablesAt(file.given, document.place.at('given'));
    const sharedReplies = repliesAt(file.replies, document.place.at('replies'), config);
    for (const [index, spec] of file.tests.entries()) {
      const place = document.place.at('tests', index);
      tests.push({
        name: spec.name,
        location: place.location,
        given: [...shared, ...tablesAt(spec.given, place.at('given'))],
        replies: [...repliesAt(spec.replies, place.at('replies'), config), ...sharedReplies],
        events: spec.when.flatMap((event, at) => buildEvent(event, place.at('when', at), config) ?? []),
        expectations: expectationsAt(spec.expect, place.at('expect')),
      });
    }
  }
  return problems.orThrow(tests);
}

function rowsAt(rows: readonly unknown[], place: Place): { rows: ValueObject[]; location: Place['location'] } {
  return { rows: literalAt(rows, place) as ValueObject[], location: place.keyLocation };
}

function tablesAt(tables: TablesSpec | undefined, place: Place): GivenRows[] {
  return place.entries(tables).map(([table, rows, at]) => ({ table, ...rowsAt(rows, at) }));
}

function repliesAt(replies: TestSpec['replies'], place: Place, { settings }: Config): TestCase['replies'] {
  return place.entries(replies).flatMap(([connection, list, at]) => {
    connectionAt('http', connection, settings.connections, at);
    return list.map(({ body, ...reply }, index) => ({
      ...reply,
      connection,
      body: body === undefined ? undefined : literalAt(body, at.at(index, 'body')),
    }));
  });
}

function expectationsAt({ rows, errors, published, calls, queries = [] }: TestSpec['expect'] = {}, place: Place) {
  const expectations: Expectation[] = tablesAt(rows, place.at('rows')).map((each) => ({ kind: 'table', ...each }));

  for (const [index, query] of queries.entries()) {
    expectations.push({ kind: 'query', sql: query.sql, ...rowsAt(query.rows, place.at('queries', index, 'rows')) });
  }
  if (errors) expectations.push({ kind: 'errors', ...rowsAt(errors, place.at('errors')) });
  if (published) expectations.push({ kind: 'published', ...rowsAt(published, place.at('published')) });
  if (calls) expectations.push({ kind: 'calls', ...rowsAt(calls, place.at('calls')) });
  return expectations;
}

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

function buildEvent(spec: EventSpec, place: Place, config: Config): TestEvent | undefined {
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
