import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { buildType, type CheckedType, checkType } from '../../src/definition/build-type.js';
import type { DefinitionError } from '../../src/definition/definition-error.js';
import type { Document } from '../../src/definition/document/place.js';
import { Problems } from '../../src/definition/document/place.js';
import { readYaml } from '../../src/definition/document/read-yaml.js';
import { jsonSchemaOf } from '../../src/definition/json-schema.js';
import { DEFAULT_SETTINGS } from '../../src/definition/settings.js';
import { loadSqlParser } from '../../src/definition/sql-text.js';
import type { Step } from '../../src/definition/step.js';
import { buildWorkflow, type CheckedWorkflow, checkWorkflow } from '../../src/definition/workflow/build-workflow.js';
import { applyEdits } from '../../src/designer/edits/apply-edits.js';
import { parseText } from '../../src/designer/edits/yaml-text.js';
import { isStepPath, listAt, valueAt } from '../../src/designer/paths.js';
import type { Edit, Path } from '../../src/designer/protocol.js';
import { blocksOf, PAGES } from '../docs/pages.js';
import { REPOSITORY } from '../support/folder.js';

const RUNS = { seed: 15, numRuns: Number(process.env.FUZZ_RUNS ?? 120) };
const schemas = { type: jsonSchemaOf('type'), workflow: jsonSchemaOf('workflow') };
await loadSqlParser();

const example = ['types', 'workflows'].flatMap((folder) => {
  const dir = join(REPOSITORY, 'config', folder);
  return readdirSync(dir).map((name) => readFileSync(join(dir, name), 'utf8'));
});
const recipes = PAGES.filter((page) => page.startsWith('docs/recipes/'))
  .flatMap(blocksOf)
  .flatMap(({ file, text }) => (/^config\/(types|workflows)\//.test(file ?? '') ? text : []));

/** Each file as it is, as Windows saves it, with no final line break, with lists not indented, and all in brackets. */
const files = [...example, ...recipes].flatMap((text) => {
  const { data } = parseText(text);
  const restyled = (options: object) => stringify(data, { lineWidth: 0, aliasDuplicateObjects: false, ...options });
  return [
    text,
    `\uFEFF${text.replaceAll('\n', '\r\n')}`,
    text.trimEnd(),
    restyled({ indentSeq: false }),
    restyled({ collectionStyle: 'flow' }),
  ];
});

const read = (text: string) => readYaml(text, 'file', new Problems())?.value;
const apply = (text: string, edit: Edit) =>
  applyEdits(text, [edit], 'tasks' in Object(parseText(text).data) ? schemas.workflow : schemas.type);

function pathsIn(value: unknown, at: Path = []): Path[] {
  if (typeof value !== 'object' || value === null) return [];
  const entries = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
  return entries.flatMap(([key, child]) => [[...at, key], ...pathsIn(child, [...at, key])]);
}

/** Any file, and any place in it that fits and is not shared through an anchor. */
function places(fits: (at: Path, value: unknown) => boolean, texts = files) {
  return fc.constantFrom(
    ...texts.flatMap((text) => {
      const yaml = parseText(text);
      const isShared = (at: Path) =>
        yaml.anchorOf(at) || at[0] === 'anchors' || /&\w/.test(text.slice(...(yaml.rangeOf(at.slice(0, 2)) ?? [])));
      return pathsIn(yaml.data).flatMap((at) => (fits(at, yaml.valueAt(at)) && !isShared(at) ? { text, at } : []));
    }),
  );
}

/** The file's data, after a change to the mapping or list that holds `at`. */
function changed(text: string, at: Path, change: (parent: any, key: any) => unknown): unknown {
  const data = read(text);
  change(valueAt(data, at.slice(0, -1)), at.at(-1));
  return data;
}

/** What the real loader makes of a file: how many problems it has, and by name where each jump leads. */
function loaded(text: string): { problems: number; jumps: string[] } {
  const problems = new Problems();
  const document = readYaml(text, 'file', problems) as Document;
  const env = Object.fromEntries([...text.matchAll(/\$\{(\w+)/g)].map(([, name]) => [name, 'set']));
  const context = { settings: DEFAULT_SETTINGS, extensions: {}, env };
  const jumpsIn = (steps: readonly Step[]): string[] =>
    steps.flatMap((step) => [
      ...Object.values(step.outcomes).flatMap(({ action }) =>
        action.kind === 'goto' ? `${step.name} ${steps[action.stepIndex]?.name}` : [],
      ),
      ...('steps' in step ? jumpsIn(step.steps) : []),
    ]);

  let jumps: string[] = [];
  if ('tasks' in Object(document.value)) buildWorkflow(checkWorkflow(document, env) as CheckedWorkflow, context);
  else jumps = jumpsIn(buildType(checkType(document, env) as CheckedType, context).steps).sort();

  try {
    return problems.orThrow({ problems: 0, jumps });
  } catch (error) {
    return { problems: (error as DefinitionError).problems.length, jumps };
  }
}

const awkward = fc.constantFrom(...' #|: |\'|"|,|[|]|{|}|- |\n|\\|*|&|!|null|007|true|a|é|\t|`|%|<<|? '.split('|'));
const texts = fc.array(awkward, { maxLength: 4 }).map((parts) => parts.join(''));
const scalars = fc.oneof(texts, fc.integer(), fc.boolean());
const values = fc.oneof(
  scalars,
  fc.array(scalars, { maxLength: 2 }),
  fc.dictionary(texts, fc.oneof(scalars, fc.array(scalars)), { maxKeys: 2, noNullPrototype: true }),
);

test('a value that is set reads back, and every byte outside its lines stays', () => {
  const property = fc.property(
    places(() => true),
    values,
    ({ text, at }, value) => {
      const result = apply(text, { kind: 'set', at, value });
      expect(read(result)).toEqual(changed(text, at, (parent, key) => Reflect.set(parent, key, value)));

      const [from, to] = parseText(text).rangeOf(at) ?? [];
      expect(result.startsWith(text.slice(0, text.lastIndexOf('\n', from) + 1))).toBe(true);
      expect(result.endsWith(text.slice(to).replace(/^[^\r\n]*/, ''))).toBe(true);
      expect(/(?<!\r)\n/.test(result) && text.includes('\r')).toBe(false);
    },
  );
  fc.assert(property, RUNS);
});

test('a key or an element that is added reads back, and removing it restores the file', () => {
  const property = fc.property(
    places(() => true),
    values,
    ({ text, at: beside }, value) => {
      const isElement = typeof beside.at(-1) === 'number';
      const at = isElement ? beside : [...beside.slice(0, -1), 'new: key'];
      const result = apply(text, { kind: isElement ? 'insert' : 'set', at, value });

      expect(read(result)).toEqual(
        changed(text, at, (parent, key) =>
          isElement ? parent.splice(key, 0, value) : Reflect.set(parent, key, value),
        ),
      );
      expect(apply(result, { kind: 'remove', at })).toBe(text);
    },
  );
  fc.assert(property, RUNS);
});

test('a removal takes out one stretch of the text, and only that value', () => {
  const property = fc.property(
    places((at) => !(isStepPath(at) && at[0] === 'tasks')),
    ({ text, at }) => {
      fc.pre(Object.keys(Object(valueAt(read(text), at.slice(0, -1)))).length > 1);
      const result = apply(text, { kind: 'remove', at });
      expect(read(result)).toEqual(
        changed(text, at, (parent, key) => (Array.isArray(parent) ? parent.splice(key, 1) : delete parent[key])),
      );

      const same = text.split('').findIndex((character, index) => character !== result[index]);
      expect(text.endsWith(result.slice(same))).toBe(true);
    },
  );
  fc.assert(property, RUNS);
});

test('after a rename the file loads as before, and differs only in that name', () => {
  const isDeclared = (at: Path) =>
    isStepPath(at) || (at.length === 2 && at[0] === 'variables') || (at[0] === 'source' && at.at(-2) === 'fields');

  const property = fc.property(places(isDeclared), ({ text, at }) => {
    const old = String(isStepPath(at) ? valueAt(read(text), [...at, 'name']) : at.at(-1));
    fc.pre(/^\w+$/.test(old));
    const result = apply(text, { kind: 'rename', at, name: 'renamed_9' });

    expect(result).toContain('renamed_9');
    expect(result.replaceAll('renamed_9', old)).toBe(text);
    expect(loaded(result).problems).toBe(loaded(text).problems);
  });
  fc.assert(property, RUNS);
});

test('a copy loads, and removing it restores the file', () => {
  const property = fc.property(places(isStepPath), ({ text, at }) => {
    const result = apply(text, { kind: 'copy', at });
    fc.pre(loaded(text).problems === 0 && !JSON.stringify(valueAt(read(text), at)).includes('goto'));

    expect(loaded(result).problems).toBe(0);
    expect(apply(result, { kind: 'remove', at: [...at.slice(0, -1), Number(at.at(-1)) + 1] })).toBe(text);
  });
  fc.assert(property, RUNS);
});

test('jumps by number lead to the same steps after a move, and moving back restores the file', () => {
  const numbered = files.flatMap((text) => {
    const names = listAt(read(text), ['steps']).map((step) => Object(step).name);
    const result = text.replace(/goto: (\w+)/g, (whole, name) =>
      names.includes(name) ? `goto: ${names.indexOf(name) + 1}` : whole,
    );
    return result !== text && loaded(text).problems === 0 ? result : [];
  });

  const property = fc.property(
    fc.oneof(places(isStepPath, numbered), places(isStepPath)),
    fc.nat(),
    ({ text, at }, pick) => {
      const [list, from] = [at.slice(0, -1), Number(at.at(-1))];
      const index = pick % listAt(read(text), list).length;
      const move = (source: string, a: number, b: number) =>
        apply(source, { kind: 'move', at: [...list, a], to: [...list, b > a ? b + 1 : b] });
      const result = move(text, from, index);

      expect(valueAt(read(result), [...list, index, 'name'])).toBe(valueAt(read(text), [...at, 'name']));
      if (loaded(text).problems === 0) expect(loaded(result).jumps).toEqual(loaded(text).jumps);
      expect(move(result, index, from)).toBe(text);
    },
  );
  fc.assert(property, RUNS);
});
