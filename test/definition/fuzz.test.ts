import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { problemsOf } from './support.js';

const SAMPLE = readFileSync(new URL('sample-type.yaml', import.meta.url), 'utf8');
const RUNS = { seed: 20_270_102, numRuns: Number(process.env.FUZZ_RUNS ?? 200) };

const word = fc.constantFrom(...new Set(SAMPLE.match(/[\w$.]+/g)), '__proto__', 'constructor', 'toString', '');
const mark = fc.constantFrom(...'{}[]:,&*!|>\'"#-?%\\\n\t\0 ', '<<: ', '? ', '- ', '${', '1e999', '\uD800', '---\n');

/** `problemsOf` lets through whatever is not a `DefinitionError`. */
function expectLoadedOrRefused(text: string): void {
  for (const problem of problemsOf(text)) expect(problem).toMatch(/^[1-9]\d*:[1-9]\d* \S/);
}

function containersOf(value: unknown): Record<string, unknown>[] {
  if (typeof value !== 'object' || value === null) return [];
  return [value as Record<string, unknown>, ...Object.values(value).flatMap(containersOf)];
}

test('the sample loads', () => {
  expect(problemsOf(SAMPLE)).toEqual([]);
});

test('a definition with damaged text loads, or is refused with a place', () => {
  const edit = fc.tuple(fc.nat(SAMPLE.length), fc.nat(8), fc.oneof(word, mark));

  fc.assert(
    fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
      const damaged = edits.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), SAMPLE);
      expectLoadedOrRefused(damaged);
    }),
    RUNS,
  );
});

test('a definition with any value under any key loads, or is refused with a place', () => {
  const value = fc.oneof(word, fc.jsonValue({ maxDepth: 2 }), fc.dictionary(word, word, { maxKeys: 2 }));
  const edit = fc.tuple(fc.nat(), fc.oneof(fc.nat(20), word), value);

  fc.assert(
    fc.property(fc.array(edit, { minLength: 1, maxLength: 3 }), (edits) => {
      const data: unknown = parse(SAMPLE, { merge: true });
      const containers = containersOf(data);

      for (const [where, key, put] of edits) {
        const container = containers[where % containers.length] ?? {};
        const keys = Object.keys(container);
        const name = typeof key === 'number' ? String(keys[key % keys.length]) : key;
        Object.defineProperty(container, name, { value: put, enumerable: true, configurable: true });
      }
      expectLoadedOrRefused(stringify(data));
    }),
    RUNS,
  );
});
