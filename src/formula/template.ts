import { FormulaError } from './formula-error.js';
import { parsePlaceholder } from './parse.js';
import type { Node } from './tree.js';

/** The literal texts and the `{FORMULA}` placeholders of a template, in order. */
export function splitTemplate(template: string): Node[] {
  const piece = /\{\{|\}\}|[{}]|[^{}]+/y;
  const parts: Node[] = [];

  for (let match = piece.exec(template); match; match = piece.exec(template)) {
    const [text] = match;
    const offset = match.index;
    if (text === '}') throw new FormulaError('This "}" closes nothing. Write "}}" for a brace.', offset);

    if (text === '{') {
      const { tree, end } = parsePlaceholder(template, offset + 1);
      parts.push(tree);
      piece.lastIndex = end;
    } else {
      parts.push({ kind: 'literal', value: text === '{{' || text === '}}' ? text.charAt(0) : text, offset });
    }
  }
  return parts;
}
