import { join, relative, sep } from 'node:path';
import type { Config } from '../definition/config.js';
import { DefinitionError, type Problem } from '../definition/definition-error.js';
import { type Document, Problems } from '../definition/document/place.js';
import { ConfigFolder, type Preview } from '../definition/folder/config-folder.js';
import type { SchemaKind } from '../definition/json-schema.js';
import { buildConfig } from '../definition/load.js';
import type { MessageType } from '../definition/message-type.js';
import type { Workflow } from '../definition/workflow/workflow.js';
import { UsageError } from '../errors/usage-error.js';
import type { Draft } from './protocol.js';

export const FOLDERS = {
  types: 'type',
  workflows: 'workflow',
  steps: 'steps',
  checks: 'check',
  tests: 'test',
} as const;

/** The config folder as the loader sees it with a draft in place of its file, problems and all. */
export interface LoadedDraft {
  readonly config: Config | undefined;
  readonly preview: Preview;
  /** Those that loading found. Further checks add theirs to `problems`. */
  readonly errors: readonly Problem[];
  readonly problems: Problems;
  /** What the draft's problems give as their file. */
  readonly file: string;
  readonly document: Document | undefined;
  readonly type: MessageType | undefined;
  readonly workflow: Workflow | undefined;
}

export function kindOf(path: string): SchemaKind | undefined {
  if (/^rowgate\.ya?ml$/.test(path)) return 'settings';
  return Object.entries(FOLDERS).find(([folder]) => path.startsWith(`${folder}/`))?.[1];
}

export function pathWithin(dir: string, file: string): string {
  return relative(dir, file).replaceAll(sep, '/');
}

/** With no text, the folder is loaded as it is saved. */
export async function loadDraft(
  dir: string,
  { path = '', text }: Partial<Draft> = {},
  skipped: readonly string[] = [],
): Promise<LoadedDraft> {
  const file = join(dir, path);
  const preview = { drafts: new Map(text === undefined || kindOf(path) === undefined ? [] : [[file, text]]), skipped };
  const folder = await ConfigFolder.open(dir, new Problems(), preview);
  const config = await buildConfig(folder, process.env);

  return {
    config,
    preview,
    errors: folder.problems.errors,
    problems: folder.problems,
    file,
    document: folder.read.get(file),
    type: config?.types.find(({ location }) => location.file === file),
    workflow: config?.workflows.find(({ type, isType }) => type.location.file === file && !isType),
  };
}

/**
 * Leaves a type's fellow definitions unread, which takes the same time in a folder of any size. That gives its fields and
 * names, but not its problems, nor which values other types hand it as secrets.
 */
export function loadNames(dir: string, draft: Draft): Promise<LoadedDraft> {
  return loadDraft(dir, draft, kindOf(draft.path) === 'type' ? ['types', 'workflows', 'checks'] : []);
}

/** The errors that keep the draft itself from running. Those of other types, workflows and checks do not. */
export function blockingErrors(dir: string, { errors, file }: LoadedDraft): Problem[] {
  const isUnrelated = (other: string) => ['type', 'workflow', 'check'].includes(kindOf(pathWithin(dir, other)) ?? '');
  return errors.filter(({ location }) => location.file === file || !isUnrelated(location.file));
}

export function soundType(dir: string, loaded: LoadedDraft): MessageType {
  const errors = blockingErrors(dir, loaded);
  if (errors.length > 0) throw new DefinitionError(errors);
  if (!loaded.type) throw new UsageError('This file defines no type.');
  return loaded.type;
}
