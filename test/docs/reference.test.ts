import { expect, test } from 'vitest';
import { reference } from '../../scripts/reference.js';
import { readPage } from './pages.js';

/** The formatter lines up the cells of tables. */
const unpadded = (markdown: string) => markdown.replace(/ *\| */g, '|').replace(/-{3,}/g, '---');

test('the reference says what the schemas say. If not, run `npm run reference`', () => {
  expect(unpadded(readPage('docs/reference/keys.md'))).toBe(unpadded(reference()));
});
