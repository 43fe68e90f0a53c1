import { LineCounter, parseDocument, type YAMLError } from 'yaml';
import { type Document, Place, type Problems } from './place.js';
import type { SourceFile } from './written-scalar.js';
import { YamlTree } from './yaml-tree.js';

const QUOTE_IT = 'put the whole value in double quotes';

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

/** What a line of a definition usually looks like when YAML cannot read it, and what to write instead. */
const ADVICE: readonly (readonly [line: RegExp, advice: string])[] = [
  [/^```/, 'Remove the ``` lines around the definition.'],
  [/:\u00A0/, 'A no-break space follows the colon. Use a plain one.'],
  [/\$\{\w/, `Within { } or [ ], a value with \${…} needs quotes around it.`],
  [/\blog:\s+[^"']*\{/, `YAML reads { } as a mapping: ${QUOTE_IT}, as in log: "{sku} is unknown".`],
  [/:\s+('[^']*'|"[^"]*")\s*[^\s,}\]#'"]/, `If a formula starts with a quote, ${QUOTE_IT}, as in "'No. ' & id".`],
  [/[{[].*\w[([]/, `Within { } or [ ], a comma or a bracket ends a formula: ${QUOTE_IT}.`],
  [/:\s.*:(\s|$)/, `If the value holds ": ", ${QUOTE_IT}.`],
];

/** YAML's complaint, in words that say what to do. */
function describeSyntaxError(error: YAMLError, line: string): string {
  if (error.code === 'TAB_AS_INDENT' || /^ *\t/.test(line))
    return 'YAML does not allow tabs as indentation. Use spaces.';
  if (error.code === 'MULTIPLE_DOCS')
    return 'A file holds one definition. Move what follows "---" to a file of its own.';
  if (error.code === 'RESOURCE_EXHAUSTION') return 'This is nested too deeply.';
  if (error.code === 'BAD_DQ_ESCAPE') {
    return `${error.message}. Within double quotes, write a backslash as \\\\, or use a "|" block.`;
  }

  const advice = ADVICE.find(([pattern]) => pattern.test(line))?.[1];
  return `This is not valid YAML: ${error.message}.${advice ? ` ${advice}` : ''}`;
}
