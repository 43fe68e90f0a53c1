import { expect, test } from 'vitest';
import { indented, inLayoutOf } from '../../src/console/parts/body-text.js';

test('indenting keeps every digit, and leaves alone what it could not keep', () => {
  expect(indented('{"a":12345678901234567890.10}')).toBe('{\n  "a": 12345678901234567890.10\n}');
  expect(indented('{"a":1,"a":2}')).toBe('{"a":1,"a":2}');
});

test.each([
  ['a body of one line stays one line', '{"a":1}\n', '{\n  "a": 2.50\n}', '{"a":2.50}'],
  ['a body of one line may become several', '{"a":1}', '{"a":1}\n{"a":2}', '{"a":1}\n{"a":2}'],
  ['a body of several lines stays as typed', '{\n"a":1}', '{\n  "a": 2\n}', '{\n  "a": 2\n}'],
  ['a changed line keeps its end', 'h\r\n"a\nb"\r\n', 'h\n"x\ny"\n', 'h\r\n"x\ny"\r\n'],
  ['a new line ends as the first does', 'h\r\n"a\nb"\r\n', 'h\nnew\n"a\nb"\nlast', 'h\r\nnew\r\n"a\nb"\r\nlast'],
  ['a line that has moved keeps its end', 'h\nx\n"a\r\nb"\n', 'h\n"a\nb"\n', 'h\n"a\r\nb"\n'],
  ['a whole new body stays as typed', '', 'h\nx\n', 'h\nx\n'],
])('in an edit, %s', (_, original, edited, saved) => {
  expect(inLayoutOf(original, edited)).toBe(saved);
});
