import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { checked } from '../admin/http/read-request.js';
import { shortText } from '../admin/http/routes.js';
import type { Installation } from '../admin/installation.js';
import { describeTable, listTables } from '../admin/types/describe-table.js';
import { analyze } from './analyze.js';
import { evaluateWorkflow } from './evaluate-workflow.js';
import { deleteDefinition, readDefinition, saveDefinition } from './files.js';
import { keepTest } from './keep-test.js';
import type { DesignerActions, RouteRequest, RouteResult } from './protocol.js';
import { runTests } from './run-tests.js';
import { sampleFields } from './sample-fields.js';
import { createType, samplesOf } from './samples.js';
import { scopeAt, suggest } from './scope.js';
import { traceDraft } from './trace-draft.js';
import { serveDesignerViews } from './view-routes.js';

/** A file may have 1 MiB of characters, and a sample comes with it. */
const LIMITS = { bodyLimit: 8 * 1024 * 1024 };

const nothing = z.object({});
const draft = z.object({ path: shortText, text: z.string() });
const message = { body: z.string(), contentType: shortText.optional() };
const place = draft.extend({ at: z.array(z.union([z.string(), z.int().min(0)])).max(64) });

type Actions = {
  readonly [Name in keyof DesignerActions]: readonly [
    request: z.ZodType<RouteRequest<Name>>,
    perform: (request: RouteRequest<Name>) => Promise<RouteResult<Name>>,
  ];
};

/** All the routes, for `dev`. */
export function serveDesigner(api: FastifyInstance, installation: Installation, reload: () => Promise<void>): void {
  const dir = async () => (await installation.config()).dir;
  serveDesignerViews(api, installation, true);

  const actions: Actions = {
    analyze: [draft, async (request) => analyze(await dir(), request, await installation.database())],
    scope: [place, (request) => scopeAt(installation, request)],
    suggest: [place, (request) => suggest(installation, request)],
    tables: [nothing, async () => ({ tables: await listTables(installation) })],
    table: [z.object({ table: shortText }), (request) => describeTable(installation, request)],
    createType: [
      z.object({ table: shortText, type: z.string().max(200).optional(), sample: z.string() }),
      (request) => createType(installation, request),
    ],
    samples: [draft, async (request) => samplesOf(await dir(), request)],
    sampleFields: [draft.extend(message), async (request) => sampleFields(await dir(), request)],
    evaluateWorkflow: [draft, (request) => evaluateWorkflow(installation, request)],
    trace: [draft.extend(message), (request) => traceDraft(installation, request)],
    keepTest: [
      z.object({ type: shortText, name: shortText, ...message }),
      (request) => keepTest(installation, request),
    ],
    runTests: [
      z.object({ path: shortText.optional(), subject: shortText.optional() }),
      async (request) => runTests(await dir(), request),
    ],
    reload: [nothing, () => reload().then(() => ({}))],
  };

  for (const [action, [schema, perform]] of Object.entries(actions)) {
    api.post(`/designer/${action}`, LIMITS, async ({ body = {} }) => perform(checked<unknown>(schema, body) as never));
  }

  type AtPath = { Params: { '*': string } };
  const saving = z.object({ text: z.string(), version: z.string().nullish() });

  api.get<AtPath>('/definitions/*', async ({ params }) => readDefinition(await dir(), params['*']));
  api.put<AtPath>('/definitions/*', LIMITS, async ({ params, body }) => {
    const { text, version } = checked(saving, body);
    return saveDefinition(await dir(), params['*'], text, version ?? null);
  });
  api.delete<AtPath>('/definitions/*', async ({ params, body }) => {
    deleteDefinition(await dir(), params['*'], checked(z.object({ version: z.string() }), body).version);
    return {};
  });
}
