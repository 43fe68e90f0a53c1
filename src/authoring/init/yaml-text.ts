import type { TableFacts } from '../../admin/types/describe-table.js';

export function nameOf({ schema, name }: TableFacts): string {
  return schema === 'public' ? name : `${schema}.${name}`;
}

export function yamlText(text: string): string {
  return /^[A-Za-z_][\w.-]*$/.test(text) && !/^(true|false|null)$/i.test(text) ? text : JSON.stringify(text);
}

export function linesOf(lines: readonly string[]): string {
  return `${lines.join('\n')}\n`;
}
