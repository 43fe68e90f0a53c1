import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Installation } from '../admin/installation.js';
import { describeTable } from '../admin/types/describe-table.js';
import { sampleBody } from '../admin/types/sample-body.js';
import { draftType, typeNameFor } from '../authoring/init/draft.js';
import { writeNewFiles } from '../authoring/init/project-files.js';
import { loadTests } from '../authoring/testing/load-tests.js';
import { DefinitionError } from '../definition/definition-error.js';
import { contentTypeOf } from '../origins/messages/incoming.js';
import { parseJson } from '../values/json/json.js';
import { applyEdits } from './edits/apply-edits.js';
import { locateFile } from './files.js';
import { loadDraft } from './load-draft.js';
import type { Draft, RouteRequest, RouteResult, Sample } from './protocol.js';
import { schemaOf } from './reference.js';

const MOST_SAMPLES = 20;
const LARGEST_SAMPLE = 256 * 1024;

export async function samplesOf(dir: string, draft: Draft): Promise<RouteResult<'samples'>> {
  const { config, type } = await loadDraft(dir, draft);
  if (!config || !type) return { samples: [] };

  const names = await readdir(join(dir, 'samples'), { withFileTypes: true }).catch(() => []);
  const own = names.filter((entry) => entry.isFile() && entry.name.replace(/\.\w+$/, '') === type.name);
  const found = await Promise.all(
    own.map(async ({ name }) => ({
      name,
      body: await readFile(join(dir, 'samples', name)),
      contentType: contentTypeOf(name),
    })),
  );

  const tests = await loadTests(config).catch((error) =>
    error instanceof DefinitionError ? [] : Promise.reject(error),
  );
  for (const { name, events } of tests) {
    for (const { subject, body, file, options } of events) {
      if (subject !== type.name) continue;
      const contentType = options.contentType ?? (file && contentTypeOf(file));
      found.push({
        name: file ? basename(file) : name,
        body: file ? await readFile(file) : Buffer.from(body),
        contentType,
      });
    }
  }

  const samples = new Map<string, Sample>();
  for (const { name, body, contentType } of found.filter(
    ({ body }) => body.length > 0 && body.length <= LARGEST_SAMPLE,
  )) {
    const text = body.toString();
    if (![...samples.values()].some((sample) => sample.body === text) && !samples.has(name))
      samples.set(name, { name, body: text, contentType });
  }
  return {
    samples: [...[...samples.values()].slice(0, MOST_SAMPLES), { name: 'Empty fields', body: sampleBody(type.source) }],
  };
}

/** The designer writes only YAML, so the sample goes into the test. */
export async function createType(
  installation: Installation,
  request: RouteRequest<'createType'>,
): Promise<RouteResult<'createType'>> {
  const { dir, settings } = await installation.config();
  const table = await describeTable(installation, request);
  const type = typeNameFor(table, request.type || undefined);
  const samplePath = `sample.${formatOf(request.sample)}`;
  const { files, notes } = draftType({ type, table, settings, samplePath, sample: Buffer.from(request.sample) });

  const event = ['tests', 0, 'when', 0];
  const inline = [
    { kind: 'set', at: [...event, 'text'], value: request.sample },
    { kind: 'remove', at: [...event, 'file'] },
  ] as const;
  const yamlFiles = files.flatMap((file) => {
    if (!file.kind) return [];
    locateFile(dir, file.path);
    return file.kind === 'test'
      ? { ...file, content: applyEdits(String(file.content), inline, schemaOf('test')) }
      : file;
  });

  await writeNewFiles(dir, yamlFiles);
  return { path: `types/${type}.yaml`, notes };
}

function formatOf(sample: string): string {
  const text = sample.trim();
  if (text.startsWith('<')) return 'xml';
  if (!/^[[{]/.test(text)) return 'csv';

  try {
    return text.includes('\n') && parseJson(text.slice(0, text.indexOf('\n'))) ? 'jsonl' : 'json';
  } catch {
    return 'json';
  }
}
