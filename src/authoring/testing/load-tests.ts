import type { Config } from '../../definition/config.js';
import { connectionAt } from '../../definition/connection.js';
import { checkSchema } from '../../definition/document/check-schema.js';
import type { Place } from '../../definition/document/place.js';
import { Problems } from '../../definition/document/problems.js';
import { ConfigFolder } from '../../definition/folder/config-folder.js';
import { literalAt } from '../../definition/literal.js';
import { type TablesSpec, type TestSpec, testFileSchema } from '../../definition/schema/test-schema.js';
import type { ValueObject } from '../../values/value.js';
import { buildEvent } from './build-event.js';
import type { Expectation, GivenRows, TestCase } from './test-case.js';

/** Reads the `tests` of a config folder. Throws one `DefinitionError` with the problems of all its files. */
export async function loadTests(config: Config): Promise<TestCase[]> {
  const problems = new Problems();
  const folder = await ConfigFolder.open(config.dir, problems);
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
