import { expect, test } from 'vitest';
import { reference } from '../../scripts/reference.js';
import { readPage } from './pages.js';

test('the reference says what the schemas say. If not, run `npm run reference`', () => {
  expect(readPage('docs/reference.md')).toBe(reference());
});
