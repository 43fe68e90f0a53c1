import { readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { isMapping, Problems } from '../definition/document/place.js';
import { builtDocuments } from '../definition/folder/built-definitions.js';
import { ConfigFolder } from '../definition/folder/config-folder.js';
import type { SchemaKind } from '../definition/json-schema.js';
import { NotFound } from '../errors/usage-error.js';
import { MASK } from '../source/hide-secrets.js';
import { analyze } from './analyze.js';
import { writtenValue } from './edits/splicer.js';
import { writeBlock } from './edits/write-value.js';
import { parseText } from './edits/yaml-text.js';
import { readDefinition, versionOf } from './files.js';
import { FOLDERS, kindOf, loadDraft, pathWithin } from './load-draft.js';
import type { FileEntry, Path, RouteResult } from './protocol.js';
import { schemaOf } from './reference.js';
import { roleAt } from './schema-paths.js';

/** Settings hold credentials, and tests hold data. */
const SHOWN_BY_WORKERS: readonly (SchemaKind | undefined)[] = ['type', 'workflow', 'steps', 'check'];
const CODE_FILES = ['extensions', 'definitions'].flatMap((name) => [`${name}.ts`, `${name}.js`]);

/** The page asks every second, and the folder is loaded only when a file has changed. */
let lastListing: { readonly key: string; readonly files: readonly FileEntry[] } | undefined;

export async function listFiles(dir: string, isWritable: boolean): Promise<RouteResult<'files'>> {
  const folder = await openFolder(dir);
  const paths = ['rowgate.yaml', 'rowgate.yml', ...CODE_FILES].filter((name) => folder.find(name));
  for (const subfolder of Object.keys(FOLDERS)) {
    for (const name of await folder.yamlFiles(subfolder)) paths.push(pathWithin(dir, join(dir, subfolder, name)));
  }

  const contents = await Promise.all(paths.map((path) => readFile(join(dir, path)).catch(() => Buffer.alloc(0))));
  const key = JSON.stringify([dir, paths, contents.map(versionOf)]);

  if (lastListing?.key !== key) {
    const { errors } = await loadDraft(dir);
    const entryOf = (path: string, kind: SchemaKind, data: unknown, version: string): FileEntry => ({
      path,
      kind,
      name: String((kind !== 'steps' && Object(data)[kind]) || basename(path).replace(/\.ya?ml$/i, '')),
      version,
      problemCount: errors.filter(({ location }) => pathWithin(dir, location.file) === path).length,
      builtIn: kindOf(path) ? null : path.replace(/\(.*/s, ''),
    });

    const saved = paths.flatMap((path, index) => {
      const [kind, content] = [kindOf(path), contents[index] as Buffer];
      return kind ? entryOf(path, kind, parseText(content.toString()).data, versionOf(content)) : [];
    });
    const built = (await builtFiles(folder)).map(({ path, kind, data }) =>
      entryOf(path, kind, data, versionOf(shownText(data, kind))),
    );
    lastListing = { key, files: [...saved, ...built] };
  }
  return { isWritable, files: lastListing.files.filter(({ kind }) => isWritable || SHOWN_BY_WORKERS.includes(kind)) };
}

export async function openFile(dir: string, path: string, isWritable: boolean): Promise<RouteResult<'open'>> {
  const kind = kindOf(path);
  const built = kind ? undefined : (await builtFiles(await openFolder(dir))).find((each) => each.path === path);
  if (!built && !(isWritable ? kind : SHOWN_BY_WORKERS.includes(kind)))
    throw new NotFound(`There is no definition ${path}.`);

  const file = built ? { text: shownText(built.data, built.kind) } : readDefinition(dir, path);
  const version = 'version' in file ? file.version : versionOf(file.text);
  const text = kind && !isWritable ? shownText(writtenValue(parseText(file.text), []), kind) : file.text;
  const analysis = await analyze(dir, { path, text });

  // What is wrong with another file may quote it.
  const findings = analysis.findings.filter((finding) => isWritable || finding.path === path);
  return { text, version, isWritable: isWritable && !built, analysis: { ...analysis, findings } };
}

function openFolder(dir: string): Promise<ConfigFolder> {
  return ConfigFolder.open(dir, new Problems(), { drafts: new Map() });
}

async function builtFiles(folder: ConfigFolder): Promise<{ path: string; kind: SchemaKind; data: unknown }[]> {
  const { types, workflows, sharedSteps } = await builtDocuments(folder);
  const byKind = { type: types, workflow: workflows, steps: sharedSteps.map(([, document]) => document) };

  return Object.entries(byKind).flatMap(([kind, documents]) =>
    documents.flatMap((each) =>
      each
        ? { path: pathWithin(folder.dir, each.place.location.file), kind: kind as SchemaKind, data: each.value }
        : [],
    ),
  );
}

/** A definition as YAML with no comments and no anchors, and with a mask for whatever may be a credential. */
function shownText(data: unknown, kind: SchemaKind): string {
  const schema = schemaOf(kind);

  function masked(value: unknown, at: Path): unknown {
    if (roleAt(schema, at) === 'secret') return /^\$\{\w+\}$/.test(String(value)) ? value : MASK;
    if (['headers', 'query'].includes(String(at.at(-2))) && holdsLiteral(value)) return { value: MASK };

    if (Array.isArray(value)) return value.map((each, index) => masked(each, [...at, index]));
    if (!isMapping(value) || value.constructor !== Object) return value;
    const entries = Object.entries(value).filter(([key]) => at.length > 0 || key !== 'anchors');
    return Object.fromEntries(entries.map(([key, each]) => [key, masked(each, [...at, key])]));
  }

  return writeBlock(masked(data, []), [], schema)
    .body.map((line) => `${line}\n`)
    .join('');
}

function holdsLiteral(formula: unknown): boolean {
  return typeof formula !== 'string' || /['"]/.test(formula.replace(/SECRET\(\s*'\w+'\s*\)|'(Bearer|Basic) '/gi, ''));
}
