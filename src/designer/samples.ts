import { readdir, readFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import type { Installation } from '../admin/installation.js';
import { describeTable } from '../admin/types/describe-table.js';
import { sampleBody } from '../admin/types/sample-body.js';
import { draftType, typeNameFor } from '../authoring/init/draft.js';
import { writeNewFiles } from '../authoring/init/project-files.js';
import { loadTests } from '../authoring/testing/load-tests.js';
import type { Config } from '../definition/config.js';
import { DefinitionError } from '../definition/definition-error.js';
import type { MessageType } from '../definition/message-type.js';
import { contentTypeOf } from '../origins/messages/incoming.js';
import { unpackBody } from '../source/compression.js';
import { charsetOf, formatOfContentType } from '../source/formats.js';
import { UnreadableSource } from '../source/source-row.js';
import { decodeWhole } from '../source/text-decoding.js';
import { parseJson } from '../values/json/json.js';
import { applyEdits } from './edits/apply-edits.js';
import { locateFile } from './files.js';
import { loadDraft } from './load-draft.js';
import type { Draft, RouteRequest, RouteResult, Sample } from './protocol.js';
import { schemaOf } from './reference.js';

const MOST_SAMPLES = 20;
const LARGEST_SAMPLE = 256 * 1024;

interface StoredSample {
  readonly name: string;
  readonly bytes: Buffer;
  readonly contentType: string | undefined;
}

export async function samplesOf(dir: string, draft: Draft): Promise<RouteResult<'samples'>> {
  const { config, type } = await loadDraft(dir, draft);
  if (!config || !type) return { samples: [] };

  const samples: Sample[] = [];
  for (const stored of [...(await sampleFiles(dir, type)), ...(await testMessages(config, type))]) {
    const { name, contentType } = stored;
    const body = textOf(stored, type);
    const isKnown = samples.some((sample) => sample.body === body || sample.name === name);
    if (body && body.length <= LARGEST_SAMPLE && !isKnown) samples.push({ name, body, contentType });
  }
  return { samples: [...samples.slice(0, MOST_SAMPLES), { name: 'Empty fields', body: sampleBody(type.source) }] };
}

/** Those in samples/ that are named after the type. */
async function sampleFiles(dir: string, type: MessageType): Promise<StoredSample[]> {
  const entries = await readdir(join(dir, 'samples'), { withFileTypes: true }).catch(() => []);
  const own = entries.filter((entry) => entry.isFile() && entry.name.replace(/\.\w+$/, '') === type.name);
  return Promise.all(own.map(({ name }) => readSample(join(dir, 'samples', name))));
}

async function testMessages(config: Config, type: MessageType): Promise<StoredSample[]> {
  const tests = await loadTests(config).catch((error) =>
    error instanceof DefinitionError ? [] : Promise.reject(error),
  );
  const sent = tests.flatMap(({ name, events }) =>
    events.filter(({ subject }) => subject === type.name).map((event) => ({ ...event, name })),
  );

  return Promise.all(
    sent.map(({ name, body, file, options }) => {
      const contentType = options.contentType ?? undefined;
      return file ? readSample(file, contentType) : { name, bytes: Buffer.from(body), contentType };
    }),
  );
}

async function readSample(file: string, contentType = contentTypeOf(file)): Promise<StoredSample> {
  return { name: basename(file), bytes: await readFile(file), contentType };
}

/** As the type would decode it. Undefined where it is no text, since it could not be edited. */
function textOf({ bytes, contentType = '' }: StoredSample, { source }: MessageType): string | undefined {
  try {
    const format = formatOfContentType(contentType) ?? source.format;
    return decodeWhole(unpackBody(source.limits, bytes, undefined), format, charsetOf(contentType) ?? source.encoding);
  } catch (error) {
    if (error instanceof UnreadableSource) return undefined;
    throw error;
  }
}

/** A test holds its message as UTF-8, whatever a pasted text says of the file that it was copied from. */
export function asTestText(pasted: string): string {
  return pasted.replace(/^\uFEFF/, '').replace(/^(\s*<\?xml[^>]*?)\s+encoding=(["']).*?\2/, '$1');
}

/** The designer writes only YAML, so the sample goes into the test. */
export async function createType(
  installation: Installation,
  request: RouteRequest<'createType'>,
): Promise<RouteResult<'createType'>> {
  const { dir, settings } = await installation.config();
  const table = await describeTable(installation, request);
  const type = typeNameFor(table, request.type || undefined);
  const sample = asTestText(request.sample);
  const samplePath = `sample.${formatOf(sample)}`;
  const { files, notes } = draftType({ type, table, settings, samplePath, sample: Buffer.from(sample) });

  const event = ['tests', 0, 'when', 0];
  const inline = [
    { kind: 'set', at: [...event, 'text'], value: sample },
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
