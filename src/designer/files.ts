import { isUtf8 } from 'node:buffer';
import { hash, randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, sep } from 'node:path';
import { HttpError } from '../admin/http/access.js';
import { isYamlFile } from '../definition/folder/config-folder.js';
import { Conflict, NotFound, UsageError } from '../errors/usage-error.js';
import type { FileText } from './protocol.js';

// All here is synchronous, so that no other request comes between the check of a version and the write.

export function versionOf(content: string | Buffer): string {
  return hash('sha256', content).slice(0, 16);
}

/** The place of a YAML file in the config folder. Refuses any other file, and a link that leads to one. */
export function locateFile(dir: string, path: string): string {
  if (!isYamlFile(path) || /[\\:\p{Cc}]/u.test(path) || path.split('/').includes('')) {
    throw new UsageError('Name a YAML file within the config folder, such as types/order.placed.yaml.');
  }

  const file = join(dir, path);
  let existing = file;
  while (!existsSync(existing)) existing = dirname(existing);

  const real = realpathSync(existing);
  const inner = relative(realpathSync(dir), real);
  if (inner.split(sep)[0] === '..' || isAbsolute(inner))
    throw new HttpError(403, `${path} leads out of the config folder.`);

  const fits = existing === file ? statSync(real).isFile() && isYamlFile(basename(real)) : statSync(real).isDirectory();
  if (!fits) throw new HttpError(403, `${path} does not lead to a YAML file.`);
  return file;
}

export function findDefinition(dir: string, path: string): FileText | undefined {
  const file = locateFile(dir, path);
  const bytes = existsSync(file) ? readFileSync(file) : undefined;
  return bytes && { text: bytes.toString(), version: versionOf(bytes) };
}

export function readDefinition(dir: string, path: string): FileText {
  const found = findDefinition(dir, path);
  if (!found) throw new NotFound(`There is no ${path} in the config folder.`);
  return found;
}

/** @param version the one that is replaced, or null for a new file */
export function saveDefinition(dir: string, path: string, text: string, version: string | null): FileText {
  const file = expectVersion(dir, path, version);
  const real = version === null ? file : realpathSync(file);
  if (version !== null && text.includes('\uFFFD') && !isUtf8(readFileSync(real))) {
    throw new UsageError(`${path} is not UTF-8, and would lose characters. Retype each \uFFFD, or convert the file.`);
  }
  mkdirSync(dirname(real), { recursive: true });

  // Whoever reads the file meanwhile gets the old text or the new, never a part.
  const temporary = join(dirname(real), `.${randomUUID()}.tmp`);
  try {
    writeFileSync(temporary, text, { flag: 'wx', mode: version === null ? 0o666 : statSync(real).mode });
    renameSync(temporary, real);
  } finally {
    rmSync(temporary, { force: true });
  }
  return readDefinition(dir, path);
}

export function deleteDefinition(dir: string, path: string, version: string): void {
  rmSync(expectVersion(dir, path, version));
}

function expectVersion(dir: string, path: string, version: string | null): string {
  const present = findDefinition(dir, path)?.version ?? null;
  if (present === version) return join(dir, path);

  if (version === null) throw new Conflict(`${path} exists already. To replace it, send its version.`);
  throw new Conflict(`${path} has ${present === null ? 'been deleted' : 'changed'} since it was read.`);
}
