import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { findCycle } from '../src/definition/workflow/find-cycle.js';

/** A folder imports only from itself and from those before it. */
const LAYERS =
  `util errors values postgres formula definition source connections engine transports target plan executor store checks
  pipeline origins workflow telemetry worker admin library embedded authoring designer cli console index.ts vitest.ts`.split(
    /\s+/,
  );

/** One recursive walk: SQL names tables, tables have triggers, triggers run routines, and routines hold SQL. */
const RECURSIVE_WALK = /^target\/effects\/walk-.*/;

const SRC = join(import.meta.dirname, '../src');
const sources = new Map(
  readdirSync(SRC, { recursive: true, encoding: 'utf8' })
    .filter((path) => /\.tsx?$/.test(path))
    .map((path) => [path.replaceAll('\\', '/'), readFileSync(join(SRC, path), 'utf8')]),
);

const imports = [...sources].flatMap(([from, text]) =>
  [...text.matchAll(/(?:^(?:import|export) [^;']*from |import\()'(\.[^']*)\.js'/gm)].map(([, path]) => {
    const stem = posix.join(posix.dirname(from), path as string);
    return { from, to: sources.has(`${stem}.tsx`) ? `${stem}.tsx` : `${stem}.ts` };
  }),
);

test('a folder imports nothing, not even a type, from a layer above it', () => {
  const layerOf = (path: string) => LAYERS.indexOf(path.split('/')[0] as string);

  expect(imports.length).toBeGreaterThan(sources.size);
  expect([...sources.keys()].filter((path) => layerOf(path) < 0)).toEqual([]);
  expect(imports.filter(({ from, to }) => layerOf(to) > layerOf(from))).toEqual([]);
});

test('no file imports anything, not even a type, that leads back to it', () => {
  const unitOf = (path: string) => path.replace(RECURSIVE_WALK, 'the walk');
  const edges = new Map<string, string[]>();

  for (const { from, to } of imports) {
    if (unitOf(from) === unitOf(to)) continue;
    edges.set(unitOf(from), [...(edges.get(unitOf(from)) ?? []), unitOf(to)]);
  }
  expect(findCycle(edges)).toBeUndefined();
});

test("only the store has SQL on Rowgate's own tables", () => {
  const migrations = [...sources].flatMap(([path, text]) => (path.startsWith('store/migrations/') ? text : []));
  const tables = [...migrations.join().matchAll(/create (?:unlogged )?(?:table|view) \$\{schema\}\.(\w+)/g)];
  const names = tables.map(([, name]) => name).join('|');
  const ownTable = new RegExp(`\\bschema\\}\\.(?:${names})\\b|\\bdb\\.schema\\}`);

  expect(tables.length).toBeGreaterThan(10);
  const outside = [...sources].filter(([path, text]) => !path.startsWith('store/') && ownTable.test(text));
  expect(outside.map(([path]) => path)).toEqual([]);
});

/** In the page's list of folders, a path may also be within the folder whose entry it stands in. */
test('the architecture page names every folder, in the order of the layers, and no path that is not there', () => {
  const page = readFileSync(join(SRC, '../docs/architecture.md'), 'utf8');
  const listed: string[] = [];
  const missing: string[] = [];

  for (const entry of page.split(/\n(?=\S)/)) {
    const folders = /^- ((?:`\w+\/`(?:, )?)+):/.exec(entry)?.[1]?.match(/\w+/g) ?? [];
    listed.push(...folders);

    for (const [path] of entry.matchAll(/(?<=`)[\w/-]+(?:\/|\.(?:tsx?|css))(?=`)/g)) {
      if (!['', '..', ...folders].some((folder) => existsSync(join(SRC, folder, path)))) missing.push(path);
    }
  }
  expect(missing).toEqual([]);
  expect(listed).toEqual(LAYERS.filter((layer) => !layer.endsWith('.ts')));
});
