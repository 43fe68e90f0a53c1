import { z } from 'zod';
import { isClean } from '../../values/clean-text.js';
import type { OperationName, RequestOf } from '../operations.js';

export interface ApiRoute<Request = unknown> {
  /** Whatever is not a GET needs the full token. */
  readonly method: 'GET' | 'POST';
  readonly path: string;
  readonly summary: string;
  /** The path's parameters, together with the query of a GET or the JSON body of a POST. */
  readonly request: z.ZodObject & z.ZodType<Request>;
  /** The request holds a message, so it may be as large as one. */
  readonly isLarge?: boolean;
}

type Routes = { readonly [Name in OperationName]?: ApiRoute<RequestOf<Name>> };

export const shortText = z.string().min(1).max(1000).refine(isClean, 'Holds a character that Postgres cannot store');
const count = z.int().positive();
const nothing = z.strictObject({});
const type = shortText.describe('The name of a message type');
const key = shortText.describe("The record's key, as a list gives it. It is the message id wherever that is unique");
const moment = (what: string) => shortText.describe(`${what}: a time (2027-01-31T08:00:00Z) or an age (2h)`).optional();
const ids = z.array(shortText).max(1000).describe('Message ids').optional();
const page = count.max(1000).describe('The most to list').optional();
const all = z.boolean().describe('Needed where nothing else chooses').optional();
const shown = shortText
  .describe('As the list gave it. Nothing else is then touched, and 409 says that it has changed')
  .optional();
const offset = z.int().min(0).optional();
const rowId = z.string().regex(/^[1-9]\d{0,17}$/, 'Not the id of a rejected row');

const selection = {
  type: type.optional(),
  ids,
  key: key.optional(),
  cause: z
    .string()
    .refine(
      (given) => /^-?\d{1,19}$/.test(given) && BigInt.asIntN(64, BigInt(given)) === BigInt(given),
      'No such cause',
    )
    .describe('A group, as /dead-letters/causes gives it')
    .optional(),
  search: shortText.describe('Text in the id, the reason or the body').optional(),
  since: moment('Dead since'),
  before: moment('Dead before'),
};

const change = {
  ...selection,
  all,
  shown,
  limit: count.describe('At most this many, oldest first').optional(),
};

const rejected = {
  type: shortText.describe('A type, or a static check').optional(),
  ids: z.array(rowId).max(1000).describe('The ids of rejected rows').optional(),
  messageId: shortText.optional(),
  check: shortText.describe('A check or constraint that the row broke, as /checks names it').optional(),
  search: shortText.describe('Text in the reason or the row').optional(),
};

const get = <Schema>(path: string, summary: string, request: Schema) =>
  ({ method: 'GET', path, summary, request }) as const;
const post = <Schema>(path: string, summary: string, request: Schema) =>
  ({ method: 'POST', path, summary, request }) as const;
const large = <Plain>(route: Plain) => ({ ...route, isLarge: true });

/** The operations that the API serves. Each schema both checks requests and describes them in OpenAPI. */
export const ROUTES: Routes = {
  status: get('/status', "Each type's state, backlog and dead letters", nothing),
  listWorkers: get('/workers', 'The live workers, with their rates and problems', nothing),
  activity: get(
    '/activity',
    'Messages by type and result over time, across all workers',
    z.strictObject({ hours: count.max(24).describe('How far back; 1 by default').optional() }),
  ),

  describeType: get('/types/:type', "A type's steps and flow control", z.strictObject({ type })),
  listRetrying: get(
    '/types/:type/retrying',
    'The latest messages that wait for another attempt',
    z.strictObject({ type }),
  ),
  enable: post('/types/:type/enable', 'Let a disabled type run again', z.strictObject({ type })),
  disable: post(
    '/types/:type/disable',
    'Stop a type on every worker, keeping its messages',
    z.strictObject({ type, reason: shortText.optional() }),
  ),
  traceType: large(
    post(
      '/types/:type/trace',
      'Run a message in a transaction that is rolled back, and show each step',
      z.strictObject({ type, body: z.string().describe('The message'), contentType: shortText.optional() }),
    ),
  ),

  findMessages: get(
    '/find',
    'The messages of any type and status with an id, a tracked value or text in a kept body, in time order',
    z.strictObject({
      value: shortText,
      bodies: z
        .boolean()
        .describe('Search the bodies even if an id or a tracked value matches and many are kept')
        .optional(),
      quick: z.boolean().describe('Leave the bodies out if many are kept, even if nothing else matches').optional(),
      limit: count.max(1000).describe('The newest so many; 100 by default').optional(),
      offset,
    }),
  ),
  showMessage: get(
    '/messages/:type',
    'One message with its body and errors',
    z.strictObject({ type, key: shortText.describe('Its key, or its id') }),
  ),
  listDead: get('/dead-letters', 'Dead letters, newest first', z.strictObject({ ...selection, limit: page, offset })),
  deadCauses: get('/dead-letters/causes', 'The largest groups of dead letters that failed alike', nothing),
  replayDead: post(
    '/dead-letters/replay',
    'Have the workers run dead letters again',
    z.strictObject({ ...change, rate: z.number().min(0.001).describe('Messages a second').optional() }),
  ),
  discardDead: post('/dead-letters/discard', 'Give up dead letters, and erase their bodies', z.strictObject(change)),
  editDead: large(
    post(
      '/dead-letters/edit',
      'Give a dead letter another body, and replay it',
      z.strictObject({
        type,
        key,
        version: count.describe('As /messages/{type} gave it'),
        body: z.string().describe('A mask that is left in place keeps its value'),
      }),
    ),
  ),
  listReplays: get('/replays', 'The progress of the latest replays', nothing),
  stopReplay: post('/replays/:replay/stop', 'Stop a replay that is under way', z.strictObject({ replay: count })),

  listRejected: get(
    '/rejected-rows',
    'Open rejected rows, oldest first',
    z.strictObject({ ...rejected, limit: page, after: rowId.describe('The last row of the page before').optional() }),
  ),
  editRejected: large(
    post(
      '/rejected-rows/:id/edit',
      'Mend a rejected row for the next recycling',
      z.strictObject({
        id: rowId,
        version: count.describe('As the list gave it; 1 by default').optional(),
        data: z.string().describe('The whole row, as JSON. A mask that is left in place keeps its value'),
      }),
    ),
  ),
  discardRejected: post('/rejected-rows/discard', 'Give up rejected rows', z.strictObject({ ...rejected, all, shown })),
  recycleSelection: post(
    '/rejected-rows/recycle',
    'Run rejected rows of any type again',
    z.strictObject({ ...rejected, all, shown }),
  ),
  recycleRejected: post(
    '/types/:type/recycle',
    "Run a type's rejected rows again",
    z.strictObject({ type, ids: rejected.ids, shown }),
  ),
  checkSummary: get('/checks', 'The rows that are open for each check, and what its latest run found', nothing),
  listStaticChecks: get('/static-checks', 'The static checks that are defined', nothing),
  runStaticCheck: post(
    '/static-checks/:check/run',
    'Check what a table holds, and answer when that is done',
    z.strictObject({
      check: shortText,
      only: shortText.describe('Just this one of its checks or constraints').optional(),
      remove: z.boolean().describe('Move the rows that are found from the table to the rejected rows').optional(),
    }),
  ),

  describeWorkflows: get('/workflows', 'Workflows and sequential jobs, with their next and latest runs', nothing),
  listRuns: get(
    '/runs',
    'Workflow runs, newest first',
    z.strictObject({
      workflow: shortText.optional(),
      status: z.enum(['waiting', 'running', 'succeeded', 'failed']).optional(),
      before: count.describe('The id of a run').optional(),
      limit: page,
    }),
  ),
  showRun: get('/runs/:id', "A run's tasks and links", z.strictObject({ id: count })),
  startRun: post(
    '/runs',
    'Have a worker run a workflow or a sequential job',
    z.strictObject({
      workflow: shortText,
      from: shortText.describe('The task to begin at').optional(),
      set: z.record(shortText, z.string()).describe("Values for the workflow's variables, as text").optional(),
    }),
  ),
  resumeRun: post('/runs/:id/resume', 'Have a worker go on with a failed run', z.strictObject({ id: count })),
  cancelRun: post('/runs/:id/cancel', 'Abort a run, which can then be resumed', z.strictObject({ id: count })),

  purge: post(
    '/purge',
    'Erase the bodies, rejected rows and errors of chosen messages',
    z.strictObject({
      type: type.optional(),
      ids,
      search: shortText.describe('Text in an id, a body, a rejected row, an error or a run').optional(),
      before: moment('From before'),
      dryRun: z.boolean().describe('Only count').optional(),
      shown,
    }),
  ),
  listAudit: get(
    '/audit',
    'Who changed what, newest first',
    z.strictObject({ limit: page, before: count.describe('The id of an entry').optional() }),
  ),
  listAuditItems: get(
    '/audit/:entry',
    'The messages and rows that one change touched',
    z.strictObject({ entry: count, limit: count.max(1000).default(1000), offset }),
  ),
};
