import { existsSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { REPOSITORY } from '../support/folder.js';
import { PAGES, readPage } from './pages.js';

const SHIPPED: string[] = ['README.md', ...JSON.parse(readPage('package.json')).files];

const withoutBlocks = (page: string) => readPage(page).replace(/^```.*?^```$/gms, '');

/** As GitHub makes them from headings. */
const anchorsOf = (page: string) =>
  [...withoutBlocks(page).matchAll(/^#+ (.*)/gm)].map(([, heading = '']) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );

const links = [...PAGES, 'CHANGELOG.md'].flatMap((page) =>
  [...withoutBlocks(page).matchAll(/\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, path, anchor]) => ({
    page,
    target: path ? posix.join(posix.dirname(page), path) : page,
    anchor,
  })),
);

test('every relative link leads to a file, and to a heading that it has', () => {
  const dead = links.filter(
    ({ target, anchor }) => !existsSync(join(REPOSITORY, target)) || (anchor && !anchorsOf(target).includes(anchor)),
  );
  expect(dead).toEqual([]);
});

test('every relative link stays within the package', () => {
  expect(links.filter(({ target }) => !SHIPPED.includes(target.split('/')[0] ?? ''))).toEqual([]);
});

test('every page is linked from another', () => {
  const linked = new Set(links.filter(({ page, target }) => page !== target).map(({ target }) => target));
  expect(PAGES.filter((page) => page !== 'README.md' && !linked.has(page))).toEqual([]);
});
