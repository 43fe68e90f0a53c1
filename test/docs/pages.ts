import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { REPOSITORY } from '../support/folder.js';

export interface Block {
  readonly language: string;
  readonly text: string;
  /** Such as `docs/guides/types.md:12`. */
  readonly place: string;
  /** The file that a comment in its first line names or, for JSON, the words before it. */
  readonly file: string | undefined;
}

const FILE_COMMENT = /^(?:#|--|\/\/) ([\w./-]+\.\w+)\n/;
const FILE_BEFORE = /`([\w./-]+\.json)`:\n\n$/;

export const PAGES = [
  'README.md',
  ...readdirSync(join(REPOSITORY, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

export function readPage(page: string): string {
  return readFileSync(join(REPOSITORY, page), 'utf8');
}

export function blocksOf(page: string): Block[] {
  const markdown = readPage(page);

  return [...markdown.matchAll(/^```(\w*)\n(.*?)^```$/gms)].map(({ 1: language = '', 2: text = '', index }) => ({
    language,
    text,
    place: `${page}:${markdown.slice(0, index).split('\n').length}`,
    file: (FILE_COMMENT.exec(text) ?? FILE_BEFORE.exec(markdown.slice(0, index)))?.[1],
  }));
}
