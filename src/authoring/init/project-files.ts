import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { SchemaKind } from '../../definition/json-schema.js';
import { UsageError } from '../../errors/usage-error.js';

export interface ProjectFile {
  /** Within the config folder. */
  readonly path: string;
  readonly content: string | Buffer;
  /** The JSON Schema to point editors to. */
  readonly kind?: SchemaKind;
}

/** Writes all the files or, if one of them exists, none. Gives their paths. */
export async function writeNewFiles(configDir: string, files: readonly ProjectFile[]): Promise<string[]> {
  const paths = files.map(({ path }) => join(configDir, path));
  const taken = paths.filter((path) => existsSync(path));
  if (taken.length > 0) throw new UsageError(`Nothing was written, because these exist: ${taken.join(', ')}`);

  for (const { path, content, kind } of files) {
    const target = join(configDir, path);
    await mkdir(dirname(target), { recursive: true });
    await writeFile(target, kind ? `${schemaComment(target, kind)}\n${content}` : content, { flag: 'wx' });
  }
  return paths;
}

function schemaComment(file: string, kind: SchemaKind): string {
  // The real place of a package may name its version, where its link in node_modules does not.
  const installed = resolve('node_modules/rowgate/dist/schemas');
  const folder = existsSync(installed) ? installed : fileURLToPath(new URL('../../schemas', import.meta.url));

  return `# yaml-language-server: $schema=${relative(dirname(file), join(folder, `${kind}.json`)).replaceAll(sep, '/')}`;
}
