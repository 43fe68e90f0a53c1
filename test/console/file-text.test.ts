import { expect, test } from 'vitest';
import { asEdited, asSaved } from '../../src/console/designer/file-text.js';

test.each([
  ['a byte order mark stays first', '\uFEFFa\n', '# new\na\n', '\uFEFF# new\na\n'],
  ['new lines end as the others do', 'a\r\nb', 'a\nb\nc\n', 'a\r\nb\r\nc\r\n'],
  ['a changed line keeps its end', 'a\nb\r\nc\r', 'a\nx\nc\n', 'a\nx\r\nc\r'],
  ['a new line takes no end from its twin', 'a\nb\r\n\r\nc\n\nd\n', '\na\nb\n\nc\n\nd\n', '\na\nb\r\n\r\nc\n\nd\n'],
  ['a removed line takes its end along', 'a\n\r\nb\r\n\nc\n', 'a\nb\n\nc\n', 'a\nb\r\n\nc\n'],
])('when a file is saved, %s', (_, saved, edited, expected) => {
  expect(asSaved(saved, asEdited(saved))).toBe(saved);
  expect(asSaved(saved, edited)).toBe(expected);
});
