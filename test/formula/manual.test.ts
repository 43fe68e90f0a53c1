import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { BUILT_INS } from '../../src/formula/functions/table.js';
import { run } from './sample.js';

const manual = readFileSync(new URL('../../docs/reference/formulas.md', import.meta.url), 'utf8');
const examples = [...manual.matchAll(/`([^`\n]+)` → `([^`\n]+)`/g)].map(([, formula = '', result]) => [
  formula,
  result,
]);

test('the manual lists the signature of every function, and of no other', () => {
  const firstCells = manual.slice(manual.indexOf('## Functions')).match(/^\| `[^|]+/gm) ?? [];
  const listed = firstCells.flatMap((cell) => cell.match(/[A-Z_0-9]+\([^`]*\)/g) ?? []);

  expect(listed.sort()).toEqual(BUILT_INS.map(({ signature }) => signature).sort());
});

test('every example in the manual gives what it says', () => {
  expect(examples).toHaveLength(manual.split('→').length - 1);
  expect(examples.map(([formula = '']) => [formula, run(formula)])).toEqual(examples);
});
