import { LineCounter, parseDocument } from 'yaml';
import { type Document, Place } from './place.js';
import type { Problems } from './problems.js';
import { describeSyntaxError } from './syntax-errors.js';
import type { SourceFile } from './written-scalar.js';
import { YamlTree } from './yaml-tree.js';

const MAX_CHARACTERS = 1024 * 1024;
const MAX_LINE_LOOKED_AT = 300;

/** Reads one YAML document as plain data with places. An empty one is null. Undefined where it cannot be read. */
export function readYaml(savedText: string, name: string, problems: Problems): Document | undefined {
  const text = savedText.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n');
  const refusal = whyUnreadable(text);

  if (refusal !== undefined) {
    const before = text.slice(0, refusal.offset).split('\n');
    problems.add({ file: name, line: before.length, column: (before.at(-1)?.length ?? 0) + 1 }, refusal.message);
    return undefined;
  }

  const lineCounter = new LineCounter();
  const parsed = parseDocument(text, { lineCounter, schema: 'core', uniqueKeys: false, prettyErrors: false });
  const file: SourceFile = {
    text,
    locate(offset) {
      const { line, col } = lineCounter.linePos(offset);
      return { file: name, line, column: col };
    },
  };

  // What follows a syntax error is mostly its echo.
  const [error] = parsed.errors;
  if (error) {
    const location = file.locate(Math.max(error.pos[0], 0));
    const line = text.split('\n')[location.line - 1] ?? '';
    problems.add(location, describeSyntaxError(error, line.slice(0, MAX_LINE_LOOKED_AT)));
    return undefined;
  }

  const top = new YamlTree(file, problems).read(parsed.contents);
  return top && { value: top.value, place: new Place(top.origin, problems) };
}

function whyUnreadable(text: string): { offset: number; message: string } | undefined {
  if (text.length > MAX_CHARACTERS) return { offset: 0, message: 'This file is larger than the limit of 1 MiB.' };

  const garbled = text.search(/[\0\uFFFD]/);
  if (garbled >= 0) return { offset: garbled, message: 'This file is not UTF-8 text. Save it as UTF-8.' };

  const indent = /^ *\u00A0/m.exec(text);
  if (indent) return { offset: indent.index, message: 'This line is indented with no-break spaces. Use plain ones.' };

  return undefined;
}
