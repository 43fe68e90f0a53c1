import type { YAMLError } from 'yaml';

const QUOTE_IT = 'put the whole value in double quotes';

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
export function describeSyntaxError(error: YAMLError, line: string): string {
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
