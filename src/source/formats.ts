import { extname } from 'node:path';
import type { SourceFormat } from '../definition/source-definition.js';

/** By file extension, media subtype or the suffix of one (`application/cloudevents+json`). */
const FORMATS = new Map<string, SourceFormat>([
  ['json', 'json'],
  ['jsonl', 'jsonl'],
  ['ndjson', 'jsonl'],
  ['jsonlines', 'jsonl'],
  ['csv', 'csv'],
  ['tsv', 'csv'],
  ['tab-separated-values', 'csv'],
  ['xml', 'xml'],
]);

export function formatOfPath(path: string): SourceFormat | undefined {
  return FORMATS.get(extname(path.replace(/\.gz$/i, '')).slice(1).toLowerCase());
}

export function formatOfContentType(contentType: string): SourceFormat | undefined {
  if (contentType === 'application/json') return 'json';

  const subtype = /^[^/]*\/(?:[^;]*\+|x-)?([^;+\s]*)/.exec(contentType.toLowerCase())?.[1];
  return FORMATS.get(subtype ?? '');
}

export function charsetOf(contentType: string): string | undefined {
  return /;\s*charset="?([^";\s]+)/i.exec(contentType)?.[1];
}

/** The content type of a text that Rowgate has itself encoded. */
export function asUtf8(contentType: string | null | undefined): string {
  return `${contentType?.split(';')[0] || 'text/plain'}; charset=utf-8`;
}
