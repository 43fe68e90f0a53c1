import { runCheck } from '../../checks/run-check.js';
import { checkNamed, typeNamed } from '../../definition/config.js';
import { DefinitionError, describeLocation } from '../../definition/definition-error.js';
import { errorText } from '../../errors/error-text.js';
import type { LoadSummary } from '../../origins/loads/run-type.js';
import { runType } from '../../origins/loads/run-type.js';
import { recycle } from '../../origins/rejected/recycle.js';
import { hideSecrets } from '../../source/hide-secrets.js';
import { addRun } from '../../store/workflows/runs.js';
import { finishRun } from '../../workflow/run-workflow.js';
import { checkExpectation, unexpectedFailures } from './check-expectations.js';
import type { SentMessage } from './deliveries.js';
import type { Failure, TestCase, TestEvent } from './test-case.js';
import type { Testbed } from './testbed.js';

/** Runs a test on a testbed that has been reset. It has passed if there is no failure. */
export async function runTest(testbed: Testbed, test: TestCase): Promise<Failure[]> {
  const failures: Failure[] = [];
  const events = new Map<SentMessage, TestEvent>();
  let location = test.location;

  try {
    for (const { connection, ...reply } of test.replies) testbed.reply(connection, reply);
    for (const given of test.given) {
      location = given.location;
      await testbed.insert(given.table, given.rows);
    }

    for (const event of test.events) {
      location = event.location;
      const sent = await performEvent(testbed, event);
      if (sent) events.set(sent, event);
    }

    location = test.location;
    await testbed.retry((sent) => !isToStop(sent, events.get(sent)));
    for (const { connection, method, path } of testbed.unanswered) {
      failures.push({ location, message: `"replies" has none for ${connection} ${method} ${path}`, details: [] });
    }
    for (const [sent, event] of events) failures.push(...checkEnding(sent, event));
    failures.push(...unexpectedFailures(testbed, test));

    for (const expectation of test.expectations) {
      location = expectation.location;
      failures.push(...(await checkExpectation(testbed, expectation)));
    }
  } catch (error) {
    const problems = error instanceof DefinitionError ? error.problems : [{ location, message: errorText(error) }];
    failures.push(...problems.map((problem) => ({ ...problem, details: [] })));
  }

  const mask = (text: string) => hideSecrets(text, testbed.config.settings.secrets.values());
  return failures.map(({ location, message, details }) => ({
    location,
    message: mask(message),
    details: details.map(mask),
  }));
}

/** A message that is expected to be retrying at the end is not retried to its death. */
function isToStop({ statuses }: SentMessage, event: TestEvent | undefined): boolean {
  const expected = [event?.status].flat();
  return expected.at(-1) === 'retry' && statuses.length >= expected.length;
}

function checkEnding(sent: SentMessage, { kind, subject, location, status, type, reason }: TestEvent): Failure[] {
  const history = sent.statuses.length > 0 ? sent.statuses : [sent.status];
  const [wanted, found] = typeof status === 'string' ? [status, sent.status] : [status.join(', '), history.join(', ')];
  const details = sent.reason === undefined ? [] : [`Reason: ${sent.reason}`];
  const failure = (text: string) => [{ location, message: `${kind} ${subject}: ${text}`, details }];

  if (type !== undefined && type !== sent.type)
    return failure(`expected ${type} to accept it, found ${sent.type ?? 'none'}`);
  if (wanted !== found) return failure(`expected ${wanted}, found ${found}`);
  if (reason !== undefined && !sent.reason?.includes(reason)) return failure(`expected a reason with "${reason}"`);
  return [];
}

export function describeFailures(failures: readonly Failure[]): string[] {
  return failures.flatMap(({ location, message, details }) => [
    `${describeLocation(location)}  ${message}`,
    ...details.map((line) => `  ${line}`),
  ]);
}

/** Gives what became of the event, if it has a status. */
async function performEvent(testbed: Testbed, event: TestEvent): Promise<SentMessage | undefined> {
  const { kind, subject } = event;
  if (kind === 'send') return testbed.send(subject, event.body, event.options);
  if (kind === 'enable') return void (await testbed.enable(subject));
  if (kind === 'sql') {
    await testbed.db.transaction((transaction) => transaction.query(subject));
    return void (await testbed.relay());
  }

  const { status, reason } = await runCommand(testbed, event);
  await testbed.relay();
  return { type: undefined, status, statuses: [status], reason };
}

async function runCommand(
  { db, config }: Testbed,
  { kind, subject, file, options }: TestEvent,
): Promise<Pick<LoadSummary, 'status' | 'reason'>> {
  if (kind === 'recycle') return recycle(db, typeNamed(config, subject));

  if (kind === 'check') {
    const { counts, rejected } = await runCheck(db, checkNamed(config, subject));
    const broken = counts.filter(({ errors }) => errors > 0).map(({ name }) => name);
    return rejected === 0 ? { status: 'success' } : { status: 'failed', reason: `Rows break ${broken.join(', ')}.` };
  }

  const workflow = config.workflows.find(({ name, isType }) => name === subject && !isType);
  if (!workflow) return runType(db, config, typeNamed(config, subject), { file, id: options.id });

  const id = await addRun(db, { workflow: subject, startedBy: 'command', variables: {}, reserved: true });
  const { status, reason } = await finishRun({ db, config, signal: new AbortController().signal }, workflow, id);
  return { status: status === 'SUCCEEDED' ? 'success' : 'failed', reason };
}
