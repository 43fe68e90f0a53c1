import { resolve } from 'node:path';
import { errorText } from '../../errors/error-text.js';
import { findBuiltIn } from '../../formula/functions/table.js';
import { isMapping } from '../document/place.js';
import type { Extensions } from '../extensions.js';
import type { Location } from '../step.js';
import type { ConfigFolder } from './config-folder.js';

/** Defined only in the CommonJS build. Its loader, such as Jest's, has no `import()`. */
declare const IS_COMMONJS: true | undefined;

const GROUPS = ['functions', 'scripts', 'hooks', 'decoders'] as const;

/** A preview does not run a file again, since that is slow and may open connections. */
const lastRun = new Map<string, { source: string; exported: Record<string, unknown> }>();

/** What an application adds to the folder's extensions, or puts in their place. */
export type MoreExtensions = { readonly [Group in (typeof GROUPS)[number]]?: object };

/** Runs the folder's `extensions.ts` or `.js`, afresh each time. Undefined where it cannot be used. */
export async function loadExtensions(folder: ConfigFolder, more: MoreExtensions): Promise<Extensions | undefined> {
  const file = folder.find('extensions.ts', 'extensions.js');
  if (file === undefined) return more as Extensions;

  const exported = await loadModule(folder, file);
  if (exported === undefined) return undefined;

  const groups = GROUPS.map((group) => [group, exported[group] ?? Object(exported.default)[group] ?? {}] as const);
  const faults = groups.flatMap(([group, members]) => faultsOf(group, members));

  for (const fault of faults) folder.problems.addToFile(file, fault);
  if (faults.length > 0) return undefined;
  return Object.fromEntries(groups.map(([group, members]) => [group, { ...members, ...more[group] }]));
}

/** What a file of the user's code exports. Undefined, and a problem, where it cannot be run. */
export async function loadModule(folder: ConfigFolder, file: string): Promise<Record<string, unknown> | undefined> {
  try {
    const [filename, source] = [resolve(file), (await folder.text(file)) ?? ''];
    const known = folder.preview && lastRun.get(filename);
    if (known?.source === source) return known.exported;

    const exported = await evaluate(filename, source);
    lastRun.set(filename, { source, exported });
    return exported;
  } catch (error) {
    folder.problems.add(locationOf(error, file), `This cannot be loaded: ${errorText(error)}`);
    return undefined;
  }
}

async function evaluate(filename: string, source: string): Promise<Record<string, unknown>> {
  const { createJiti } = await import('jiti');
  const jiti = createJiti(filename, { moduleCache: false, fsCache: false, interopDefault: false });

  // Left to Node, a plain .js file would stay cached as it was first read.
  return Object(
    await jiti.evalModule(source, { filename, async: typeof IS_COMMONJS === 'undefined', forceTranspile: true }),
  );
}

function faultsOf(group: string, members: unknown): string[] {
  if (!isMapping(members)) return [`"${group}" must be an object of functions.`];

  return Object.entries(members).flatMap(([name, member]) => {
    if (typeof member !== 'function') return `${group}.${name} is not a function.`;
    const isAsync = member.constructor.name === 'AsyncFunction';
    if (group === 'decoders' && isAsync) return `decoders.${name} is async, but a decoder must return at once.`;
    if (group !== 'functions') return [];

    if (findBuiltIn(name)) return `functions.${name} has the name of a built-in function. Give it another.`;
    if (!isAsync) return [];
    return `functions.${name} is async, but a formula cannot wait. Make it one of the "scripts".`;
  });
}

function locationOf(error: unknown, file: string): Location {
  const afterPath = error instanceof Error ? error.stack?.split(`${resolve(file)}:`)[1] : undefined;
  const [, line = 1, column = 1] = /^(\d+):(\d+)/.exec(afterPath ?? '') ?? [];

  return { file, line: Number(line), column: Math.max(Number(column), 1) };
}
