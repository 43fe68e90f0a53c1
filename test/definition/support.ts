import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { DefinitionError } from '../../src/definition/definition-error.js';
import type { MessageType } from '../../src/definition/message-type.js';
import { type ParseOptions, parseType } from '../../src/definition/parse-type.js';
import type { Step } from '../../src/definition/step.js';
import type { Formula, Scope } from '../../src/formula/formula.js';

export const FIELDS =
  'source: { fields: { sku: text, quantity: integer, lines: { list: { fields: { n: integer } } } } }';

/** A type whose first step stands on line 4, at column 5. */
export function withSteps(...steps: string[]): string {
  return ['type: t', FIELDS, 'steps:', ...steps.map((step) => `  - ${step}`), ''].join('\n');
}

/** Each problem as `line:column message`. */
export function problemsOf(text: string, options?: ParseOptions): string[] {
  try {
    parseType(text, options);
    return [];
  } catch (error) {
    if (!(error instanceof DefinitionError)) throw error;
    return error.problems.map(({ location, message }) => `${location.line}:${location.column} ${message}`);
  }
}

export function stepOf<Kind extends Step['kind']>(type: MessageType, kind: Kind): Extract<Step, { kind: Kind }> {
  const step = type.allSteps.find((each): each is Extract<Step, { kind: Kind }> => each.kind === kind);
  if (!step) throw new Error(`The type has no ${kind} step.`);
  return step;
}

export function evaluate<Result>(formula: Formula<Result> | undefined, fields: Scope['fields'] = {}) {
  return formula?.evaluate({ fields } as Scope);
}

/** A folder that lasts as long as the test. */
export async function folderWith(files: Record<string, string | Buffer>): Promise<string> {
  const dir = await mkdtemp(join(tmpdir(), 'rowgate-config-'));
  onTestFinished(() => rm(dir, { recursive: true }));

  for (const [path, content] of Object.entries(files)) {
    await mkdir(dirname(join(dir, path)), { recursive: true });
    await writeFile(join(dir, path), content);
  }
  return dir;
}
