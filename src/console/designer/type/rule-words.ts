import { titleOf } from '../forms/schema.js';

/** For one key of a rule. */
export function wordsFor({ then, goto, endJob, log, transaction }: Readonly<Record<string, unknown>>): string {
  if (goto !== undefined) return `go to ${goto}`;
  if (endJob !== undefined) return `end job: ${endJob}`;
  if (log !== undefined) return typeof log === 'string' ? 'text' : log ? 'yes' : 'no';
  return titleOf(String(then ?? transaction)).toLowerCase();
}

/** `end job: retry` for a trace's `endJob retry`. */
export function actionInWords(action: string): string {
  const [kind = '', target] = action.split(' ');
  return wordsFor(target === undefined ? { then: kind } : { [kind]: target });
}
